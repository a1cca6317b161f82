//! Downloading a document: redirects followed by hand, each one checked and recorded.

use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use reqwest::Method;
use url::Url;

use super::{FETCH_TIMEOUT, FetchError, FetchResponse, Fetcher, ProfileAccess, Request};
use crate::model::{Hop, Reach, Team, Validators};

const MAX_REDIRECTS: usize = 5;
const MAX_URL_BYTES: usize = 2048;
const MAX_VALIDATOR_BYTES: usize = 256;
/// The longest pause that a server can ask for.
pub const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(6 * 3600);

/// What to download.
#[derive(Clone, Debug)]
pub struct Download<'a> {
    pub url: &'a Url,
    pub reach: Reach,
    pub max_bytes: usize,
    /// Makes the request conditional. They are sent to `url` alone, not to where it redirects.
    pub validators: Option<&'a Validators>,
    /// When false, a redirect is returned as a page with its status.
    pub follow_redirects: bool,
    /// For all hops together.
    pub timeout: Duration,
    /// Whether to wait for the first host to wake, as [`Request::may_wake`] says.
    pub may_wake: bool,
    /// Whether to ask with no stored credential, though the fetcher has one.
    pub withholds_credential: bool,
    /// Whether a body past `max_bytes` is cut short there, and not refused.
    pub truncates: bool,
}

impl<'a> Download<'a> {
    /// Returns an unconditional download that follows redirects.
    pub fn new(url: &'a Url, reach: Reach, max_bytes: usize) -> Self {
        Self {
            url,
            reach,
            max_bytes,
            validators: None,
            follow_redirects: true,
            timeout: FETCH_TIMEOUT,
            may_wake: false,
            withholds_credential: false,
            truncates: false,
        }
    }
}

/// The stored credential that a download's first request carried.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SentCredential {
    /// The team of its profile.
    pub team: Option<Team>,
    /// The answer was a redirect, which was followed without it.
    pub was_redirected: bool,
}

/// The final answer, whatever its status.
#[derive(Clone, Debug)]
pub struct Downloaded {
    /// The URL that served it.
    pub url: Url,
    pub status: u16,
    /// Empty unless the status is 2xx.
    pub body: Bytes,
    /// It came from an allowed internal network.
    pub internal: bool,
    /// The URL to ask next time, if a temporary redirect led from there to `url` (RFC 9110, 15.4).
    pub redirected_from: Option<Url>,
    /// The URL that served it, once [`Self::at_lasting_url`] has put another in `url`.
    pub served_at: Option<Url>,
    /// On whose behalf it was fetched.
    pub access: ProfileAccess,
    /// What a stored credential fetched is not for anonymous callers.
    pub credential: Option<SentCredential>,
    /// The value of the `Link` header.
    pub links: Option<String>,
    pub validators: Validators,
    /// From `Cache-Control`.
    pub max_age: Option<Duration>,
    retry_after: Option<Duration>,
}

impl Downloaded {
    /// Returns whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Returns the pause that an overloaded or rate-limiting server asks for, within reason.
    pub fn asked_to_wait(&self) -> Option<Duration> {
        self.retry_after.filter(|_| matches!(self.status, 429 | 503))
    }

    /// Takes a page as that of the last URL reached by permanent redirects, if the same origin served
    /// it. Another origin keeps its own URL, or an open redirector would lend its name to anyone.
    pub fn at_lasting_url(mut self) -> Self {
        if let Some(lasting) = self.redirected_from.take_if(|it| it.origin() == self.url.origin()) {
            self.served_at = Some(std::mem::replace(&mut self.url, lasting));
        }
        self
    }

    /// Returns whether nobody on the public path could have changed it.
    pub fn is_secure(&self) -> bool {
        self.internal || self.url.scheme() == "https"
    }
}

enum Step {
    Done(Box<Downloaded>),
    Redirect(Url, Reach),
}

impl Fetcher {
    /// Downloads a document, adding a record of each request to `hops`. Only the first request can
    /// carry a stored credential.
    pub async fn download(
        &self,
        download: Download<'_>,
        hops: &mut Vec<Hop>,
    ) -> Result<Downloaded, FetchError> {
        let (mut started, first_hop) = (Instant::now(), hops.len());
        let (mut url, mut reach) = (download.url.clone(), download.reach);
        let mut lasting: Option<(Url, Reach)> = None;
        let bare = self.without_credential();
        let first = if download.withholds_credential { &bare } else { self };
        loop {
            url.set_fragment(None);
            let mut request = Request::new(Method::GET, url.clone(), reach, download.max_bytes)
                .header("a2a-version", "1.0")
                .header("accept", "application/json, */*;q=0.1");
            request.timeout = download.timeout.saturating_sub(started.elapsed());
            let may_wake = download.may_wake && hops.len() == first_hop;
            request.may_wake = may_wake;
            if let Some(validators) = download.validators.filter(|_| hops.len() == first_hop) {
                request = conditional(request, validators);
            }

            let sent_at = Instant::now();
            let mut hop = Hop { url: url.to_string(), status: None, millis: 0, problem: None };
            let earlier = &hops[first_hop..];
            let was_redirected = !earlier.is_empty();
            let fetcher = if was_redirected { &bare } else { first };
            let step = fetcher.step(request, &download, earlier, &mut hop).await;
            let step = step.map_err(|error| match error {
                FetchError::Timeout(_) if !may_wake => {
                    FetchError::Timeout(download.timeout.as_secs())
                }
                other => other,
            });
            hop.millis = sent_at.elapsed().as_millis() as u32;
            hop.problem = step.as_ref().err().map(FetchError::to_string);
            let is_permanent = matches!(hop.status, Some(301 | 308));
            hops.push(hop);
            match step? {
                Step::Done(page) => {
                    // What a public host serves must not stay tied to an address inside.
                    let lasting = lasting.filter(|it| page.internal || it.1 == Reach::Public);
                    let redirected_from = lasting.map(|(url, _)| url);
                    // They would be sent to the redirector, which they are not of.
                    let validators = if redirected_from.is_some() {
                        Validators::default()
                    } else {
                        page.validators
                    };
                    let (access, profile) =
                        (self.access().clone(), first.credential_for(download.url));
                    let credential =
                        profile.map(|it| SentCredential { team: it.team.clone(), was_redirected });
                    return Ok(Downloaded {
                        redirected_from,
                        validators,
                        access,
                        credential,
                        ..*page
                    });
                }
                Step::Redirect(next, next_reach) => {
                    // Going back to plain HTTP each time would give up the safety of HTTPS.
                    let is_upgrade = (url.scheme(), next.scheme()) == ("http", "https")
                        && url.host() == next.host();
                    if !is_permanent && !is_upgrade {
                        lasting.get_or_insert((url, next_reach));
                    }
                    (url, reach) = (next, next_reach);
                }
            }
            if may_wake {
                started = Instant::now();
            }
        }
    }

    async fn step(
        &self,
        request: Request,
        download: &Download<'_>,
        earlier: &[Hop],
        hop: &mut Hop,
    ) -> Result<Step, FetchError> {
        let (url, reach) = (request.url.clone(), request.reach);
        let mut answer = self.send(request).await?;
        let status = *hop.status.insert(answer.status());
        if download.follow_redirects && matches!(status, 301 | 302 | 303 | 307 | 308) {
            let next = answer.header("location").and_then(|location| url.join(location).ok());
            let next = next.filter(|next| next.as_str().len() <= MAX_URL_BYTES);
            let next = next.ok_or(FetchError::BadRedirect)?;
            if next == url || earlier.iter().any(|seen| seen.url == next.as_str()) {
                return Err(FetchError::RedirectLoop);
            }
            if earlier.len() == MAX_REDIRECTS {
                return Err(FetchError::TooManyRedirects(MAX_REDIRECTS));
            }
            // Reach only narrows: once a public host has had a say, nothing leads inside.
            return Ok(Step::Redirect(
                next,
                if answer.is_internal() { reach } else { Reach::Public },
            ));
        }
        let internal = answer.is_internal();
        let body = match status {
            200..300 if download.truncates => answer.start_of_body().await?,
            200..300 => answer.body().await?,
            _ => Bytes::new(),
        };
        Ok(Step::Done(Box::new(Downloaded {
            url,
            status,
            body,
            internal,
            redirected_from: None,
            served_at: None,
            access: ProfileAccess::NONE,
            credential: None,
            links: answer.header("link").map(Into::into),
            validators: validators_of(&answer),
            max_age: answer.header("cache-control").and_then(max_age),
            retry_after: answer.retry_after(),
        })))
    }
}

/// RFC 9110 has servers ignore the date beside an entity tag. Some do not, and a date misses a
/// change within the same second, so it goes only where there is no tag.
fn conditional(request: Request, validators: &Validators) -> Request {
    match (&validators.etag, &validators.last_modified) {
        (Some(etag), _) => request.header("if-none-match", etag),
        (None, Some(date)) => request.header("if-modified-since", date),
        (None, None) => request,
    }
}

fn validators_of(answer: &FetchResponse) -> Validators {
    let header = |name| answer.header(name).filter(|value| value.len() <= MAX_VALIDATOR_BYTES);
    // A file dated this very second can change again without its date showing it.
    let last_modified = header("last-modified").filter(|&date| Some(date) != header("date"));
    Validators {
        etag: header("etag").map(Into::into),
        last_modified: last_modified.map(Into::into),
    }
}

fn max_age(cache_control: &str) -> Option<Duration> {
    let seconds = cache_control.split(',').find_map(|directive| {
        let (name, value) = directive.trim().split_once('=')?;
        name.eq_ignore_ascii_case("max-age").then(|| value.trim_matches('"').parse().ok())?
    });
    seconds.map(Duration::from_secs)
}

impl FetchResponse {
    /// Returns the pause that its `Retry-After` header asks for, within reason.
    pub fn retry_after(&self) -> Option<Duration> {
        self.header("retry-after").and_then(retry_after).map(|wait| wait.min(LONGEST_RETRY_AFTER))
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    let until_date =
        || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn max_age_is_read_among_other_directives() {
        assert_eq!(max_age("public, s-maxage=5, Max-Age=\"300\""), Some(Duration::from_secs(300)));
        assert_eq!(max_age("no-store"), None);
        assert_eq!(max_age("max-age=-1"), None);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after("120"), Some(Duration::from_secs(120)));
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(retry_after(&in_an_hour).unwrap() > Duration::from_secs(3500));
        assert_eq!(retry_after("soon"), None);
    }
}
