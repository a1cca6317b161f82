//! One agent's pages: its overview, history, card, console, badge and report form.

mod badge;
mod calling;
mod charts;
mod console;
mod credentials;
mod examples;
mod frame;
mod overview;
mod records;
mod report;
mod snippets;

use actix_web::web;
pub use calling::capabilities;
pub use charts::percentage;

/// Registers an agent's pages.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(overview::overview).service(records::history).service(records::raw_card);
    config.service(console::console_page).service(console::send).service(badge::badge);
    config.service(report::report_form).service(report::report);
}
