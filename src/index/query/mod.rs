//! The first step of a search: analysing its text into a [`QueryPlan`].

mod familiarity;
mod plan;
mod sentences;
mod spelling;
mod words;

pub use familiarity::familiarity;
pub use plan::{QueryPart, QueryPlan, QueryText};
pub use words::Intent;
