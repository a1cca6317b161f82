//! Ranking, the same above either text index.
//!
//! A query becomes a [`Plan`]. The text index and the vectors give every match a rough score; the
//! best of them are then scored skill by skill, by words and meaning together.

mod confidence;
mod fit;
mod jargon;
mod plan;
mod reading;
mod sentences;
mod shortlist;
mod skills;
mod spelling;

pub use fit::Fit;
pub use plan::Plan;
pub use reading::Intent;
pub use shortlist::{Keywords, Ranking};
