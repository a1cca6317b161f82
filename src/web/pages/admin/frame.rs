//! The frame around each of the operator's pages.

use crate::model::{Attention, ListingQueue};
use crate::registry::{Queues, Result};
use crate::web::pages::context::{PageContext, Shell};
use crate::web::services::service;

/// The path and the title of each section.
const SECTIONS: [(&str, &str); 12] = [
    ("/admin", "Overview"),
    ("/admin/pending", "Approvals"),
    ("/admin/reports", "Reports"),
    ("/admin/review", "Flags and copies"),
    ("/admin/failing", "Failing agents"),
    ("/admin/sources", "Sources"),
    ("/admin/hidden", "Hidden"),
    ("/admin/retired", "Retired"),
    ("/admin/delisted", "Delisted"),
    ("/admin/blocks", "Blocked domains"),
    ("/admin/keys", "API keys"),
    ("/admin/audit", "Audit log"),
];

/// The console's navigation, which shows on every page how much waits.
pub struct AdminNav {
    /// The path of the current section.
    pub path: String,
    pub attention: Attention,
}

impl AdminNav {
    /// Returns the frame of a page in a section, or refuses anyone but an operator.
    pub async fn open(context: &PageContext, path: &str) -> Result<(Shell, Self)> {
        let attention = service::<Queues>(&context.request).attention(&context.principal).await?;
        let title = SECTIONS.iter().find(|(own, _)| *own == path).map_or("", |(_, title)| title);
        Ok((context.shell(title), Self { path: path.to_owned(), attention }))
    }

    /// Returns each section's path and title, and how many things wait there.
    pub fn sections(&self) -> [(&'static str, &'static str, i64); SECTIONS.len()] {
        let Attention { pending, reports, review, failing, sources } = self.attention;
        SECTIONS.map(|(path, title)| {
            let waiting = match path {
                "/admin/pending" => pending,
                "/admin/reports" => reports,
                "/admin/review" => review,
                "/admin/failing" => failing,
                "/admin/sources" => sources,
                _ => 0,
            };
            (path, title, waiting)
        })
    }
}

/// Returns the path of a queue's page.
pub fn path_of(queue: ListingQueue) -> String {
    format!("/admin/{queue}")
}
