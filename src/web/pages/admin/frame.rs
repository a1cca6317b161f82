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
        SECTIONS.map(|(path, title)| {
            let task = self.tasks().into_iter().find(|(own, ..)| *own == path);
            (path, title, task.map_or(0, |(_, waiting, _)| waiting))
        })
    }

    /// Returns the path of each section in which things can wait, how many do, and the words for them.
    pub fn tasks(&self) -> [(&'static str, i64, &'static str); 5] {
        let Attention { pending, reports, review, failing, sources } = self.attention;
        [
            ("/admin/pending", pending, "to approve"),
            ("/admin/reports", reports, if reports == 1 { "open report" } else { "open reports" }),
            ("/admin/review", review, "flagged or copied"),
            (
                "/admin/failing",
                failing,
                if failing == 1 { "failing agent" } else { "failing agents" },
            ),
            (
                "/admin/sources",
                sources,
                if sources == 1 { "failing source" } else { "failing sources" },
            ),
        ]
    }
}

/// Returns the path of a queue's page.
pub fn path_of(queue: ListingQueue) -> String {
    format!("/admin/{queue}")
}
