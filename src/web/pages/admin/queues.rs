//! The queues of listings, and the page on which one listing is reviewed in full.

use actix_web::get;
use actix_web::web::{Data, Path};
use askama::Template;

use super::audit::actor_in_words;
use super::frame::{AdminNav, path_of};
use super::pager::{Pager, list_query};
use crate::model::{ListingQueue, ListingState, QueueEntry};
use crate::registry::{Error, Queues};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::words::{self, Marked};

#[derive(Template)]
#[template(path = "admin/queue.html")]
struct QueuePage {
    shell: Shell,
    nav: AdminNav,
    queue: ListingQueue,
    pager: Pager,
    entries: Vec<QueueEntry>,
}

impl QueuePage {
    /// Returns what the queue holds, and what to say when that is nothing.
    fn texts(&self) -> (&'static str, &'static str) {
        match self.queue {
            ListingQueue::Pending => (
                "New listings and new versions are shown to callers once you approve them.",
                "Nothing waits for approval.",
            ),
            ListingQueue::Review => (
                "These are listed, but have text that reads as instructions to a model, or repeat another listing.",
                "No listing is flagged, a copy or in a clash of names.",
            ),
            ListingQueue::Failing => (
                "These are listed, but their endpoint failed its latest probe or their card cannot be fetched.",
                "No listed agent is failing.",
            ),
            ListingQueue::Hidden => (
                "Only operators can see these, until they are restored.",
                "No listing is hidden. Hide one from its own page.",
            ),
            ListingQueue::Retired => (
                "The cards of these are gone. Each returns by itself when its card does.",
                "No listing is retired.",
            ),
            ListingQueue::Delisted => {
                ("Whoever manages these has taken them out.", "No listing is delisted.")
            }
        }
    }
}

/// Shows a page of a queue.
#[get("/admin/{queue}")]
pub async fn queue_page(
    context: PageContext,
    queues: Data<Queues>,
    name: Path<String>,
) -> PageResult {
    let queue = name.parse().map_err(|_| Error::NotFound)?;
    let (shell, nav) = AdminNav::open(&context, &path_of(queue)).await?;
    let page = queues.page(&context.principal, queue, &list_query(&context)).await?;
    let pager = Pager::of(&context, &page);
    Ok(show(&QueuePage { shell, nav, queue, pager, entries: page.rows }))
}

#[derive(Template)]
#[template(path = "admin/listing.html")]
struct ReviewPage {
    shell: Shell,
    nav: AdminNav,
    entry: QueueEntry,
}

/// Shows all of a listing, as callers would see it once it is approved.
#[get("/admin/pending/{id}")]
pub async fn listing_page(
    context: PageContext,
    queues: Data<Queues>,
    id: Path<String>,
) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, &path_of(ListingQueue::Pending)).await?;
    let entry = queues.entry(&context.principal, &id).await?;
    Ok(show(&ReviewPage {
        shell: Shell { title: "Review a listing".to_owned(), ..shell },
        nav,
        entry,
    }))
}
