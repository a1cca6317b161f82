//! Filing agents under categories: by their words at once, and by meaning too once they have vectors.

mod filing;
mod subjects;

pub use filing::{CategoryIndex, Topics, WordScores};
