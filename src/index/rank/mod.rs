//! The third step of a search: scoring the shortlist skill by skill, by words and vectors together.

mod confidence;
mod fairness;
mod ranking;
mod scores;
mod skills;

pub use ranking::Ranking;
