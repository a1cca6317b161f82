//! Searches and their results, which are the same in every API, and the documents that are searched.

mod category;
mod comparison;
mod document;
mod error;
mod filters;
mod query;
mod results;
mod route;
mod word_ages;

pub use category::Category;
pub use comparison::*;
pub use document::*;
pub use error::*;
pub use filters::*;
pub use query::*;
pub use results::*;
pub use route::*;
pub use word_ages::WordAges;
