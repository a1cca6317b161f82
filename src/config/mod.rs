//! Reading the configuration file, and the files that it names. Each table's type lives with the
//! code that it configures.

mod files;
mod load;
mod tables;
mod urls;

pub use files::{NamedFile, Secret, SecretFile};
pub use load::{ConfigError, load};
pub use tables::tables;
pub use urls::{is_confidential, is_loopback};
