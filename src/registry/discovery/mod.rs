//! Discovery: sources and manifests name URLs, which are queued and tried. Cards always come from
//! their own origin.

mod documents;
mod manifests;
mod sources;
mod urls;

pub use documents::{linked_manifest, manifest_in_header, read_directory};
pub(super) use manifests::Manifests;
pub use sources::Sources;
pub use urls::Discovery;
pub(super) use urls::URL_LEASE;
