//! Reading cards, judging their signatures, and the publisher's tools.

mod borrowed;
mod fixtures;
mod fuzz;
mod keys;
mod parsing;
mod properties;
mod tampering;
mod text_risks;
mod tools;
mod vectors;
