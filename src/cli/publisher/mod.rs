//! The publisher's tools: `check`, `keygen` and `sign`.

pub use super::search::{
    SearchArgs as CheckArgs, SearchArgs as KeygenArgs, SearchArgs as SignArgs,
};
