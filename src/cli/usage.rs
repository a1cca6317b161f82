//! The error that makes a command exit with status 2.

/// A mistake in the arguments that clap cannot see, such as a file that is not there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(pub String);
