//! The last step of a search: picking a page, a route or suggestions from a ranking or a list.

mod agents;
mod cursor;
mod hit;
mod replicas;
mod route;
mod skills;
mod successors;
mod suggest;

pub use agents::{best_agents, close_agents, list_agents, ranked_agents};
pub use hit::Hit;
pub use route::{Shortlisted, callable, shortlist, with_fitting_skill};
pub use skills::{list_skills, ranked_skills};
pub use suggest::{NameMatch, checked_suggestions, suggestions};
