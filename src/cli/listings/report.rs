//! The line that says what became of an address or a listing.

use std::fmt::Display;

use crate::cli::client::RegistryClient;
use crate::cli::terminal::plain;

/// Returns the outcome in a column of its own, then what it is about, then the details.
pub fn outcome_line(outcome: impl Display, subject: impl Display, details: &str) -> String {
    plain(format!("{:<9}  {subject}: {details}", outcome.to_string()).trim_end())
}

/// Returns a listing's name, with the address of its page.
pub fn name_and_page(client: &RegistryClient, name: &str, id: &str) -> String {
    format!("{name} ({})", client.url(&format!("/agents/{id}")))
}
