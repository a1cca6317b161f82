//! All background work. Cron only wakes jobs; due times and leases are in the database.

mod deliveries;
mod dispatcher;
mod hosts;
mod index;
mod kubernetes;
mod queues;
mod scheduler;
mod supervisor;
mod workers;

pub use index::schedule_indexing;
pub use scheduler::{Scheduler, Trigger};
pub use supervisor::Supervisor;
pub use workers::Workers;
