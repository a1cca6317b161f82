//! Proof that someone controls an origin.

use serde::Serialize;
use url::Url;
use utoipa::ToSchema;

use super::{origin_of, word_enum};

/// What a claimant must publish. Either the file or the DNS record will do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Challenge {
    pub origin: String,
    /// Known to the claimant alone, who exchanges it for a token once the proof is published.
    pub secret: String,
    /// The line to publish, and to keep published.
    pub proof: String,
    /// Where to serve the proof.
    pub file_url: String,
    /// The name of the TXT record that may hold the proof; null for an IP address.
    pub dns_name: Option<String>,
}

/// The answer to a successful proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct OwnerToken {
    pub origin: String,
    /// Shown this once. It manages every listing served from the origin.
    pub token: String,
}

word_enum! {
    pub enum ProofMethod { File, Dns }
}

/// The holder of an origin's token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub origin: Url,
    pub proof: String,
    pub method: ProofMethod,
    /// Checking the proof may reach an allowed internal network.
    pub internal: bool,
    /// The origin last answered without the proof.
    pub is_suspended: bool,
}

impl Owner {
    /// Returns whether a URL is on the origin that it has proved.
    pub fn owns(&self, url: &Url) -> bool {
        self.origin.origin() == url.origin()
    }

    /// Returns the name under which the owner appears in the event log.
    pub fn name(&self) -> String {
        format!("owner of {}", origin_of(&self.origin))
    }
}
