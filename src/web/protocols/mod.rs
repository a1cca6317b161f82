//! The standard protocols: ARD, MCP, A2A, and the documents that lead clients to them.

mod a2a;
mod ard;
mod directory;
mod mcp;
mod notice;
mod protected_resource;

use actix_web::web::ServiceConfig;

use crate::registry::Registry;
pub use ard::{ArdSelection, ard_error};
use notice::UNTRUSTED_NOTICE;
pub use protected_resource::{METADATA_PATHS, challenge};

/// Registers the routes of ARD, MCP and A2A.
pub fn routes(config: &mut ServiceConfig, registry: &Registry) {
    a2a::routes(config);
    ard::routes(config);
    directory::routes(config);
    mcp::routes(config, registry);
    protected_resource::routes(config);
}
