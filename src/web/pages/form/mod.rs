//! How every form of the site is handled.
//!
//! A template puts `{{ shell.forms.fields() }}` in each form that posts. The handler returns an
//! [`Outcome`], an error, or a page. Whichever it is, [`handle`] keeps it and redirects the browser
//! to it, so that a second click, a reload and Back show the same answer and do nothing more.

mod answer;
mod confirm;
mod cookies;
mod fields;
mod middleware;
mod outcome;
mod page_forms;

pub use answer::{KeptFor, MayHaveActed};
pub use confirm::Question;
pub use cookies::{BROWSER_COOKIE, OWNER_COOKIE, cookie, removal};
pub use fields::{Fields, Form, given};
pub use middleware::handle;
pub use outcome::{Outcome, SECRET_LIFETIME};
pub use page_forms::{PageForms, on_this_site};
