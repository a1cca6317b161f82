//! A listing being changed: read, edited in memory, and saved only if nobody else changed it meanwhile.

use bytes::Bytes;
use url::Url;

use super::history::differences;
use super::judge::CardSource;
use super::{Error, Registry, Result, Settings};
use crate::a2a;
use crate::fetch::Downloaded;
use crate::model::{
    CrawlMemory, CrawlState, CrawlStatus, Health, HealthStatus, Listing, ListingRecord,
    ListingState, Reach, Report, SignatureStatus, StoredListing, Time, Version, format, hash_of,
    host_of, origin_of, random_token,
};
use crate::store::{Save, Saved};

/// A conflict needs another write within one round trip, so a few tries are plenty.
pub(super) const SAVE_ATTEMPTS: usize = 8;
const SLUG_CHARACTERS: usize = 40;

/// A listable card, as an origin served it.
#[derive(Clone)]
pub(super) struct Served {
    pub url: Url,
    pub internal: bool,
    pub body: Bytes,
    pub digest: String,
    pub report: Report,
}

impl Served {
    pub fn of(page: &Downloaded, report: Report) -> Self {
        let (url, body) = (page.url.clone(), page.body.clone());
        Self { url, internal: page.internal, digest: format::digest(&body), body, report }
    }
}

pub(super) struct ListingEdit {
    pub record: ListingRecord,
    pub watch: CrawlState,
    /// As stored; none for a new listing.
    before: Option<ListingRecord>,
    health_before: HealthStatus,
    /// False when only the registry's reading of the same bytes changes.
    pub makes_history: bool,
    /// For a new listing that counts against its site's quota.
    pub site_quota: Option<u32>,
}

impl From<StoredListing> for ListingEdit {
    fn from(StoredListing { record, watch }: StoredListing) -> Self {
        let health_before = watch.status.health.status;
        Self {
            before: Some(record.clone()),
            record,
            watch,
            health_before,
            makes_history: true,
            site_quota: None,
        }
    }
}

impl ListingEdit {
    /// A new listing, which `take_card` completes.
    pub fn blank(name: &str, card_url: &Url, now: Time) -> Self {
        let id = format!("{}-{}", slug(name), random_token(8));
        let memory = CrawlMemory::new(card_url.clone(), now);
        let (status, uptime) = (CrawlStatus::default(), Default::default());
        let watch = CrawlState {
            listing_id: id.clone(),
            revision: 0,
            due_at: Some(now),
            status,
            memory,
            uptime,
        };
        let record = ListingRecord::new(id, card_url.clone(), now);
        Self {
            record,
            watch,
            before: None,
            health_before: HealthStatus::Unchecked,
            makes_history: true,
            site_quota: None,
        }
    }

    /// What a new listing will read as once it is saved. None for a stored one.
    pub fn as_new_listing(&self) -> Option<Listing> {
        let (record, status) = (&self.record, &self.watch.status);
        self.before.is_none().then(|| Listing {
            id: record.id.clone(),
            name: record.card.name.clone(),
            card_url: record.card_url.to_string(),
            host: host_of(&record.card_url).to_owned(),
            state: record.state,
            state_reason: record.state_reason.clone(),
            endpoint_elsewhere: record.card.is_endpoint_elsewhere(&record.card_url),
            internal: record.internal,
            created_at: record.created_at,
            updated_at: record.updated_at,
            fetched_at: status.fetched_at,
            fetch_problem: status.fetch_problem.clone(),
            digest: record.digest.clone(),
            health: status.health.clone(),
            listable: true,
            card: record.card.clone(),
            verdict: record.verdict.clone(),
        })
    }

    /// Makes this the listing's card. A retired listing returns.
    pub fn take_card(&mut self, served: Served, settings: &Settings) {
        let record = &mut self.record;
        // Keys that cannot be fetched just now are not another key, which would need approval.
        let keeps_approval = record.state == ListingState::Listed
            && served.report.verdict.signature.status == SignatureStatus::Unverifiable
            && (&record.card_url, &record.body, Some(&record.card))
                == (&served.url, &served.body, served.report.card.as_ref());
        self.watch.memory.body_hash = hash_of(&served.body);
        (record.card_url, record.internal) = (served.url, served.internal);
        (record.body, record.digest) = (served.body, served.digest);
        (record.card, record.verdict) =
            (served.report.card.unwrap_or_default(), served.report.verdict);
        if !record.state.is_withdrawn() && !keeps_approval {
            self.release(settings);
        }

        let (record, memory) = (&self.record, &mut self.watch.memory);
        (memory.card_url, memory.internal) = (record.card_url.clone(), record.internal);
        memory.signed = record.verdict.signature.status != SignatureStatus::Unsigned;
        let target = a2a::probe_target(&record.card);
        if memory.probe_target != target {
            memory.probe_target = target;
            // What was known was about another endpoint.
            self.watch.forget_health(None);
        }
    }

    /// Lists it, or holds it until the operator approves its endpoints and key.
    pub fn release(&mut self, settings: &Settings) {
        if !settings.require_approval {
            self.approve();
        }
        if self.record.approved_terms == Some(self.terms()) {
            self.set_state(ListingState::Listed, None);
        } else {
            self.set_state(ListingState::Pending, Some("It waits for the operator's approval."));
        }
    }

    pub fn approve(&mut self) {
        self.record.approved_terms = Some(self.terms());
    }

    pub fn set_state(&mut self, state: ListingState, reason: Option<&str>) {
        (self.record.state, self.record.state_reason) = (state, reason.map(str::to_owned));
        self.watch.memory.retired = state == ListingState::Retired;
    }

    /// What an approval is tied to: where callers are sent, and who vouches for it.
    fn terms(&self) -> String {
        let ListingRecord { card, card_url, verdict, .. } = &self.record;
        let key = verdict.signature.key.as_ref().map(|key| &key.thumbprint);
        let terms = (origin_of(card_url), &card.supported_interfaces, &card.security_schemes, key);
        hash_of(serde_json::to_vec(&terms).expect("plain data"))
    }

    pub fn into_save(self, now: Time) -> Save {
        let Self { mut record, mut watch, before, health_before, makes_history, site_quota } = self;
        watch.due_at = if record.state.is_withdrawn() { None } else { watch.due_at.or(Some(now)) };

        let changes = before.as_ref().map(|before| differences(before, &record));
        let is_version =
            makes_history && changes.as_ref().is_none_or(|changes| !changes.is_empty());
        let version = is_version.then(|| {
            record.version += 1;
            if before.is_some() {
                record.updated_at = now;
            }
            Version::new(
                record.version,
                record.digest.clone(),
                record.updated_at,
                changes.unwrap_or_default(),
            )
        });

        let is_listed = |record: &ListingRecord| record.state == ListingState::Listed;
        let is_news = is_version
            || watch.status.health.status != health_before
            || before.as_ref().is_some_and(|before| {
                (before.state, &before.card_url, &before.card, &before.verdict)
                    != (record.state, &record.card_url, &record.card, &record.verdict)
            });
        // A listing that was never visible leaves no trace in the feed.
        let is_visible = is_listed(&record) || before.as_ref().is_some_and(is_listed);
        let record = (before.as_ref() != Some(&record)).then(|| Box::new(record));
        Save {
            watch,
            record,
            version,
            announce_at: (is_news && is_visible).then_some(now),
            site_quota,
        }
    }
}

impl CrawlState {
    pub(super) fn forget_health(&mut self, evidence: Option<String>) {
        self.status.health = Health { evidence, ..Health::default() };
        (self.status.probe_finding, self.memory.silent_since) = (None, None);
    }
}

impl Registry {
    pub(super) async fn draft(&self, id: &str) -> Result<ListingEdit> {
        Ok(self.store.entry(plausible_id(id)?).await?.ok_or(Error::NotFound)?.into())
    }

    pub(super) async fn save(&self, draft: ListingEdit) -> Result<Saved> {
        Ok(self.store.save(draft.into_save(self.clock.now())).await?)
    }

    /// Applies an edit to the stored listing, again if another write gets in between.
    pub(super) async fn edit<Edited>(
        &self,
        id: &str,
        change: impl Fn(ListingEdit) -> Edited,
    ) -> Result<()>
    where
        Edited: Future<Output = Result<ListingEdit>>,
    {
        for _ in 0..SAVE_ATTEMPTS {
            if self.save(change(self.draft(id).await?).await?).await? == Saved::Done {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Judges the stored bytes again, with today's keys and rules.
    pub(super) async fn rejudge(&self, mut draft: ListingEdit) -> Result<ListingEdit> {
        let ListingRecord {
            card_url: url,
            internal,
            body,
            digest,
            pinned_keys,
            state,
            state_reason,
            ..
        } = draft.record.clone();
        let (reach, pinned_jwks) = (Reach::following(internal), pinned_keys.as_deref());
        let source = CardSource { card_url: Some(&url), reach, pinned_jwks, offline: false };
        let report = self.inspector.judge().judge(&body, &source).await;
        if report.listable {
            draft.take_card(Served { url, internal, body, digest, report }, &self.settings);
        } else {
            // The last good card stays, but not a verdict that no longer holds.
            draft.record.verdict = report.verdict;
        }
        // Stored bytes do not show that the card is back.
        if state == ListingState::Retired {
            draft.set_state(state, state_reason.as_deref());
        }
        Ok(draft)
    }
}

pub(super) fn contended() -> Error {
    Error::Conflict("The listing is being changed by another request. Try again.".to_owned())
}

/// Keeps text that no id could be, such as NUL, away from the database.
pub(super) fn plausible_id(id: &str) -> Result<&str> {
    let is_plausible =
        id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plausible { Ok(id) } else { Err(Error::NotFound) }
}

fn slug(name: &str) -> String {
    let start: String = name.chars().take(SLUG_CHARACTERS * 2).collect();
    let ascii = deunicode::deunicode_with_tofu(&start, " ").to_ascii_lowercase();
    let words: Vec<&str> =
        ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = if words.is_empty() { "agent".to_owned() } else { words.join("-") };
    slug.truncate(SLUG_CHARACTERS);
    slug.trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn any_name_gives_a_readable_slug() {
        assert_eq!(slug("Café & Co. <Agent>"), "cafe-co-agent");
        assert_eq!(slug("天气助手"), "tian-qi-zhu-shou");
        assert_eq!(slug("???"), "agent");
        assert_eq!(slug(&"long ".repeat(99)).len(), 39);
    }
}
