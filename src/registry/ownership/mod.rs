//! Ownership with no accounts: whoever proves control of an origin manages its listings.

mod claims;
mod deprecations;
mod management;
mod moves;
mod pinning;
mod proof;

pub use claims::Claims;
pub(super) use claims::suspended;
pub use deprecations::{DeprecationRequest, Deprecations};
pub use management::Management;
pub use moves::Moves;
pub use pinning::{Pinned, Pinning};
pub(super) use proof::ProofFinder;
