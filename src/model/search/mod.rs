//! Questions to the catalog and their answers, the same through every front door.

mod filters;
mod query;
mod results;
mod route;

pub use filters::*;
pub use query::*;
pub use results::*;
pub use route::*;
