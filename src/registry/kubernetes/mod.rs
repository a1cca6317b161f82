//! Kubernetes as a source: a Service that is marked as A2A is listed for as long as it exists.
//!
//! A listing names its Service in a label, so what the source manages is known again after a restart.

mod api;
mod attempts;
mod marks;
mod objects;
mod settings;
mod source;
mod status;
mod watch;

pub use marks::WantedListing;
pub use settings::KubernetesSettings;
pub use source::KubernetesSource;
pub use status::{KubernetesStatus, ServiceStatus};
pub use watch::ServiceWatch;
