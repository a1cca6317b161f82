//! Looking for a proof in an origin's well-known file or its DNS.

use std::time::Duration;

use url::Url;

use crate::fetch::{Download, FetchError, Fetcher};
use crate::model::{Owner, ProofMethod, Reach, hash_of};

pub(super) const FILE_PATH: &str = "/.well-known/agentdex-proof.txt";
pub(super) const DNS_LABEL: &str = "_agentdex";
const MAX_FILE_BYTES: usize = 1 << 20;
/// Short, because an owner whose old host hangs waits this long for each action.
const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) enum Evidence {
    Found {
        method: ProofMethod,
        internal: bool,
    },
    /// A definite answer without the proof.
    Absent(String),
    Unknown(String),
}

pub(super) fn proof_for(origin: &str, secret: &str) -> String {
    format!("agentdex-proof={}", hash_of(format!("{origin}\n{secret}")))
}

/// Looks for the proofs that owners publish.
pub(in crate::registry) struct ProofFinder {
    pub fetcher: Fetcher,
}

impl ProofFinder {
    /// Looks in both places.
    pub(super) async fn find(&self, origin: &Url, proof: &str, reach: Reach) -> Evidence {
        match tokio::join!(self.in_file(origin, proof, reach), self.in_dns(origin, proof, reach)) {
            (found @ Evidence::Found { .. }, _) | (_, found @ Evidence::Found { .. }) => found,
            (
                Evidence::Absent(file) | Evidence::Unknown(file),
                Evidence::Absent(dns) | Evidence::Unknown(dns),
            ) => Evidence::Absent(
                format!("The proof was not found. {file} {dns}").trim_end().to_owned(),
            ),
        }
    }

    /// Returns whether the origin still publishes an owner's proof, or none if it gives no definite
    /// answer: an origin that is away has neither dropped the proof nor brought it back.
    pub(super) async fn is_published(&self, owner: &Owner) -> Option<bool> {
        let (origin, proof, reach) =
            (&owner.origin, &owner.proof, Reach::following(owner.internal));
        let in_file = self.in_file(origin, proof, reach).await;
        if matches!(in_file, Evidence::Found { .. }) {
            return Some(true);
        }
        match (in_file, self.in_dns(origin, proof, reach).await) {
            (_, Evidence::Found { .. }) => Some(true),
            (Evidence::Absent(_), Evidence::Absent(_)) => Some(false),
            (Evidence::Absent(_), _) if owner.method == ProofMethod::File => Some(false),
            _ => None,
        }
    }

    async fn in_file(&self, origin: &Url, proof: &str, reach: Reach) -> Evidence {
        let mut url = origin.clone();
        url.set_path(FILE_PATH);
        let download = Download {
            follow_redirects: false,
            timeout: TIMEOUT,
            ..Download::new(&url, reach, MAX_FILE_BYTES)
        };
        let page = match self.fetcher.download(download, &mut Vec::new()).await {
            Ok(page) => page,
            Err(error) => return Evidence::Unknown(format!("{url}: {error}")),
        };
        let has_line = || holds(String::from_utf8_lossy(&page.body).lines(), proof);
        match page.status {
            200..300 if !page.is_secure() => {
                Evidence::Absent(format!("{url} is plain HTTP, which proves nothing."))
            }
            200..300 if has_line() => {
                Evidence::Found { method: ProofMethod::File, internal: page.internal }
            }
            200..300 => {
                Evidence::Absent(format!("{url} does not hold the proof as a line of its own."))
            }
            300..400 => {
                Evidence::Absent(format!("{url} redirects, and proofs follow no redirect."))
            }
            // A firewall's challenge, a rate limit or an outage says nothing about the file.
            status @ (403 | 408 | 429 | 500..) => {
                Evidence::Unknown(format!("{url} answers {status}."))
            }
            status => Evidence::Absent(format!("{url} answers {status}.")),
        }
    }

    async fn in_dns(&self, origin: &Url, proof: &str, reach: Reach) -> Evidence {
        let Some(domain) = origin.domain() else { return Evidence::Absent(String::new()) };
        match self.fetcher.texts(DNS_LABEL, origin, reach).await {
            Ok(texts) if holds(texts.iter().map(String::as_str), proof) => {
                Evidence::Found { method: ProofMethod::Dns, internal: reach == Reach::Internal }
            }
            Ok(_) | Err(FetchError::NameNotFound) => Evidence::Absent(format!(
                "No TXT record of {DNS_LABEL}.{domain} holds it; a new one can take minutes to show."
            )),
            Err(error) => Evidence::Unknown(format!("{DNS_LABEL}.{domain}: {error}")),
        }
    }
}

/// A whole line, so that a page which only quotes the proof in passing does not count.
fn holds<'a>(mut lines: impl Iterator<Item = &'a str>, proof: &str) -> bool {
    lines.any(|line| {
        line.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\u{feff}') == proof
    })
}
