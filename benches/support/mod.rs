//! What the benchmarks share: synthetic cards, a loopback publisher, processes and load.
//! CPU and memory are read from `/proc`, so they run on Linux.

#![allow(dead_code, reason = "each benchmark uses a part of this")]

pub mod cards;
pub mod load;
pub mod process;
pub mod publisher;
pub mod registry;
pub mod vectors;
