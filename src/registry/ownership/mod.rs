//! Managing listings, which is for their teams, the operator, and whoever proves control of their origin.

mod claims;
mod deprecations;
mod management;
mod managers;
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
