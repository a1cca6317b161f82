//! Answers that are known to come from something before the agent: a firewall, a host or a framework.

use Obstacle::*;

/// What answered in the agent's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// A bot challenge or a firewall's block, and whose it is.
    Challenge(&'static str),
    /// A host's page for a site that is stopped, suspended, deleted or parked.
    SwitchedOff,
    /// A CDN or an object store that serves only files.
    StaticHost,
    /// A framework's check of a CSRF token or of the `Host` header.
    BrowserCheck,
    /// Amazon API Gateway's 403 for a route that it lacks, or that needs an AWS signature.
    MissingRoute,
    /// A proxy that wants a client certificate, and says so after the handshake.
    ClientCertificate,
}

const HEADERS: &[(&str, Obstacle)] = &[
    ("cf-mitigated", Challenge("Cloudflare")),
    ("x-vercel-mitigated", Challenge("Vercel")),
    ("x-amzn-waf-action", Challenge("AWS WAF")),
    ("sg-captcha", Challenge("SiteGround")),
    ("x-dd-b", Challenge("DataDome")),
    ("x-railway-fallback", SwitchedOff),
];
/// Words in a body, in lower case.
const WORDS: &[(&str, Obstacle)] = &[
    ("<title>just a moment", Challenge("Cloudflare")),
    ("_cf_chl_opt", Challenge("Cloudflare")),
    ("attention required! | cloudflare", Challenge("Cloudflare")),
    ("error code: 1010", Challenge("Cloudflare")),
    ("error code: 1020", Challenge("Cloudflare")),
    ("_incapsula_resource", Challenge("Imperva")),
    ("captcha-delivery.com", Challenge("DataDome")),
    ("anubis_challenge", Challenge("Anubis")),
    ("px-captcha", Challenge("HUMAN")),
    ("sucuri_cloudproxy", Challenge("Sucuri")),
    ("sucuri website firewall", Challenge("Sucuri")),
    ("ddos-guard", Challenge("DDoS-Guard")),
    ("the requested url was rejected", Challenge("F5")),
    ("vercel security checkpoint", Challenge("Vercel")),
    ("web app is stopped", SwitchedOff),
    ("account has been suspended", SwitchedOff),
    ("service has been suspended", SwitchedOff),
    ("site has been suspended", SwitchedOff),
    ("deployment_not_found", SwitchedOff),
    ("err_ngrok_3200", SwitchedOff),
    ("<title>no such app", SwitchedOff),
    ("<title>site not found", SwitchedOff),
    ("domain is for sale", SwitchedOff),
    ("domain has expired", SwitchedOff),
    ("distribution is not configured to allow", StaticHost),
    ("<error><code>accessdenied", StaticHost),
    ("csrf failed", BrowserCheck),
    ("csrf verification failed", BrowserCheck),
    ("invalid csrf token", BrowserCheck),
    ("blocked request. this host", BrowserCheck),
    (r#"{"message":"missing authentication token"}"#, MissingRoute),
    ("no required ssl certificate was sent", ClientCertificate),
];

impl Obstacle {
    /// Returns what gave an answer, if its headers or its body tell.
    pub fn of(status: u16, has_header: impl Fn(&str) -> bool, body: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(body).to_lowercase();
        let in_header = HEADERS.iter().find(|(name, _)| has_header(name));
        let known = in_header.or_else(|| WORDS.iter().find(|(words, _)| text.contains(words)));
        let is_refusal = matches!(status, 402 | 403);
        match known {
            Some(&(_, obstacle)) => Some(obstacle),
            // Both also mark their pages for other errors, such as an origin that is away.
            None if is_refusal && text.contains("edgesuite") => Some(Challenge("Akamai")),
            None => (is_refusal && has_header("x-vercel-error")).then_some(SwitchedOff),
        }
    }
}
