//! Routing a task: splitting it into steps, and judging which agents on each shortlist fit.
//!
//! A search finds the shortlist. The judge then scores it again, with the reranker's vectors where
//! it has them, and turns each score into the chance of being right.

mod backing;
mod calibration;
mod judge;
mod steps;

pub use calibration::lead;
pub use judge::{Judged, Shortlist};
pub use steps::{order_before_text, steps};
