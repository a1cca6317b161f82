//! The third step of a search: scoring the shortlist skill by skill, by words and vectors together.

mod doubt;
mod fairness;
mod ranking;
mod scores;
mod skills;

pub use fairness::{NAMESAKE_SHARE, PLACES_PER_SITE};
pub use ranking::Ranking;
