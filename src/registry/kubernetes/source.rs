//! Making the listings follow the marked Services.

use std::collections::{BTreeMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::api::ApiClient;
use super::attempts::Attempts;
use super::marks::{Marked, WantedListing, read_marks};
use super::objects::ServiceName;
use super::settings::KubernetesSettings;
use super::status::{KubernetesStatus, ServiceStatus};
use super::watch::ServiceWatch;
use crate::fetch::{Download, Fetcher, ProfileAccess};
use crate::judge::{Inspection, Inspector, explain_status};
use crate::model::{
    Action, Actor, Credential, Labels, ListingState, MAX_CARD_BYTES, PinnedKeys, Placement,
    Principal, Reach, Rights, SERVICE_LABEL, Scope, Visibility, host_of,
};
use crate::registry::edit::{ListingEdit, Quotas};
use crate::registry::placing::RequestedPlacement;
use crate::registry::registration::{Registrar, Submitter};
use crate::registry::{Error, Result};
use crate::store::LabelledListing;

/// Lists the marked Services of one cluster, and removes the listings of those that have gone. Every
/// node does all of this, and the second to do a thing finds it done.
pub struct KubernetesSource {
    api: Arc<ApiClient>,
    settings: Arc<KubernetesSettings>,
    watches: Vec<Arc<ServiceWatch>>,
    attempts: Mutex<Attempts>,
    changes: watch::Sender<i64>,
    fetcher: Fetcher,
    inspector: Arc<Inspector>,
    registrar: Arc<Registrar>,
}

/// What a listing needs in order to match its Service.
enum Correction {
    Place(Placement),
    Remove,
}

impl KubernetesSource {
    /// Makes the source, unless the settings give no way to the API server.
    pub(in crate::registry) fn new(
        settings: &KubernetesSettings,
        fetcher: &Fetcher,
        inspector: &Arc<Inspector>,
        registrar: &Arc<Registrar>,
    ) -> anyhow::Result<Self> {
        let (api, settings) = (Arc::new(ApiClient::new(settings)?), Arc::new(settings.clone()));
        let changes = watch::Sender::new(0);
        let named = settings.namespaces.iter().map(|namespace| Some(namespace.0.clone()));
        let scopes = named.chain(settings.namespaces.is_empty().then_some(None));
        let watch =
            |scope| ServiceWatch::new(api.clone(), settings.clone(), scope, changes.clone());
        Ok(Self {
            watches: scopes.map(watch).map(Arc::new).collect(),
            attempts: Mutex::default(),
            fetcher: fetcher.clone(),
            inspector: inspector.clone(),
            registrar: registrar.clone(),
            api,
            settings,
            changes,
        })
    }

    /// Returns the watches, each of which needs a job that follows it.
    pub fn watches(&self) -> &[Arc<ServiceWatch>] {
        &self.watches
    }

    /// Returns a signal that changes when `reconcile` may have work.
    pub fn on_change(&self) -> watch::Receiver<i64> {
        self.changes.subscribe()
    }

    /// Takes up to `limit` Services that are new, have changed, or are due for another try.
    pub fn take_due(&self, limit: usize) -> Vec<WantedListing> {
        let (mut attempts, mut due) = (self.attempts.lock(), Vec::new());
        for state in self.watches.iter().map(|it| it.state.lock()).filter(|it| it.problem.is_none())
        {
            let starting = state.services.values().flatten().filter(|it| attempts.start_if_due(it));
            due.extend(starting.take(limit - due.len()).cloned());
        }
        let hosts = due.iter().map(|wanted: &WantedListing| self.settings.host_of(&wanted.service));
        self.settings.hosts.update(|allowed| allowed.extend(hosts));
        due
    }

    /// Fetches a Service's card, and lists it.
    pub async fn list(&self, wanted: &WantedListing) {
        let outcome = Box::pin(self.register(wanted)).await;
        if let Err(Error::Internal(error)) = &outcome {
            tracing::warn!(service = %wanted.service, ?error, "listing a Service failed");
        }
        self.finish(wanted, outcome.map_err(|error| error.to_string()));
    }

    /// Ends an attempt with the listing's id, or with why there is none. It is then tried again.
    pub fn finish(&self, wanted: &WantedListing, outcome: std::result::Result<String, String>) {
        if self.attempts.lock().finish(wanted, outcome.clone())
            && let Err(problem) = &outcome
        {
            tracing::info!(service = %wanted.service, problem, "a Service is not listed yet");
        }
        // The Service may have changed or gone meanwhile.
        if outcome.is_ok() {
            self.changes.send_modify(|count| *count += 1);
        }
    }

    /// Registers with the rights of a key of the Service's team, so that it takes no other's listing.
    async fn register(&self, wanted: &WantedListing) -> Result<String> {
        self.registrar.refuse_blocked(wanted.url()).await?;
        let teams = BTreeMap::from([(wanted.team.clone(), Scope::Publish)]);
        let key = Credential::ApiKey {
            id: "kubernetes".to_owned(),
            name: wanted.service.to_string(),
            rights: Rights { scope: Scope::Publish, teams, labels: Labels::default() },
        };
        let principal = Principal { address: Ipv4Addr::LOCALHOST.into(), credentials: vec![key] };
        let placement = wanted.placement();
        let submitter = Submitter {
            actor: actor(),
            action: Action::Register,
            // All of a cluster's Services are on one site.
            quotas: Quotas::BytesOnly,
            caller: Some(RequestedPlacement::new(&principal, &placement)?),
        };
        Ok(self.registrar.list(self.inspect(wanted).await?, &submitter).await?.listing.id)
    }

    /// Follows no redirect, by which a pod could have any other address listed for its team.
    async fn inspect(&self, wanted: &WantedListing) -> Result<Inspection> {
        let access = ProfileAccess {
            teams: vec![wanted.team.clone()],
            vouched_url: Some(wanted.url().clone()),
        };
        let (fetcher, mut first_miss) = (self.fetcher.acting_for(access), None);
        for url in &wanted.card_urls {
            let download = Download {
                follow_redirects: false,
                ..Download::new(url, Reach::Internal, MAX_CARD_BYTES)
            };
            let page = fetcher.download(download, &mut Vec::new()).await;
            let page = page.map_err(|error| Error::Unprocessable(format!("{url}: {error}")))?;
            if page.is_success() {
                let report = self.inspector.judge_page(&page, PinnedKeys::None).await;
                return Ok(Inspection { report, page: Some(page), error: None });
            }
            first_miss.get_or_insert_with(|| explain_status(&page));
        }
        Err(Error::Unprocessable(first_miss.unwrap_or_default()))
    }

    /// Removes the listings whose Services have gone, and gives the others their Services' teams,
    /// visibility and labels. That takes no fetch, so it also works while the pods are down.
    pub async fn reconcile(&self) -> Result<()> {
        let store = &self.registrar.store;
        let listings =
            store.team_listings_with_label(&Visibility::Everything, SERVICE_LABEL).await?;
        self.settings.hosts.update(|allowed| *allowed = self.hosts_to_allow(&listings));
        let ids: HashSet<&String> = listings.iter().map(|listing| &listing.id).collect();
        self.attempts.lock().retain(|name, id| {
            let watch = self.watch_of(name);
            watch.is_some_and(|it| it.state.lock().services.contains_key(name))
                && id.is_none_or(|id| ids.contains(id))
        });
        let mut outcome = Ok(());
        for listing in &listings {
            outcome = outcome.and(self.reconcile_listing(listing).await);
        }
        outcome
    }

    /// Where the Services are not known, the listings that there are must stay within reach.
    fn hosts_to_allow(&self, listings: &[LabelledListing]) -> HashSet<String> {
        let mut names = Vec::new();
        for watch in &self.watches {
            let state = watch.state.lock();
            let accepted = state.services.values().flatten();
            names.extend(accepted.map(|wanted| wanted.service.clone()));
            for listing in listings.iter().filter(|_| state.problem.is_some()) {
                let serves_it = |name: &ServiceName| {
                    watch.covers(name) && self.settings.host_of(name) == host_of(&listing.card_url)
                };
                names.extend(ServiceName::parse(&listing.value).filter(serves_it));
            }
        }
        names.iter().map(|name| self.settings.host_of(name)).collect()
    }

    async fn reconcile_listing(&self, listing: &LabelledListing) -> Result<()> {
        let name = ServiceName::parse(&listing.value);
        let Some((name, watch)) = name.as_ref().and_then(|it| Some((it, self.watch_of(it)?)))
        else {
            return self.correct(listing, Correction::Remove).await;
        };
        let known = {
            let state = watch.state.lock();
            state.problem.is_none().then(|| state.services.get(name).cloned())
        };
        if known.and_then(|marked| self.correction(listing, marked)).is_none() {
            return Ok(());
        }
        // Another node may be ahead of this one's watch, so only the server's own word changes it.
        let service = self.api.service(name).await.map_err(|error| {
            Error::Unavailable(format!("The API server gave no word on {name}: {error:#}"))
        })?;
        match self.correction(listing, service.and_then(|it| read_marks(&it, &self.settings))) {
            Some(correction) => self.correct(listing, correction).await,
            None => Ok(()),
        }
    }

    fn watch_of(&self, name: &ServiceName) -> Option<&Arc<ServiceWatch>> {
        self.watches.iter().find(|watch| watch.covers(name))
    }

    fn correction(&self, listing: &LabelledListing, marked: Option<Marked>) -> Option<Correction> {
        let Some(Ok(wanted)) = marked else { return Some(Correction::Remove) };
        let latest = self.attempts.lock().outcome(&wanted);
        let is_replaced = matches!(latest, Some(Ok(id)) if id != listing.id);
        if is_replaced || listing.card_url.origin() != wanted.url().origin() {
            return Some(Correction::Remove);
        }
        let placement = wanted.placement().applied_to(&listing.placement);
        (placement != listing.placement).then_some(Correction::Place(placement))
    }

    async fn correct(&self, listing: &LabelledListing, correction: Correction) -> Result<()> {
        let change = |mut edit: ListingEdit| async {
            // Whoever changed it since it was read is heard at the next round.
            if edit.record.state.is_withdrawn() || edit.record.placement != listing.placement {
                return Ok(edit);
            }
            match &correction {
                Correction::Place(placement) => {
                    edit.place(placement.clone(), &self.registrar.store).await?;
                }
                Correction::Remove => {
                    edit.record.placement.labels.remove(SERVICE_LABEL);
                    let reason = "No Service in Kubernetes offers it any more.";
                    edit.set_state(ListingState::Delisted, Some(reason));
                    edit.action = Some(Action::Delist);
                }
            }
            Ok(edit)
        };
        Box::pin(self.registrar.editor.apply(&listing.id, &actor(), None, change)).await
    }

    /// Returns whether the API server can be read, and what became of each marked Service.
    pub fn status(&self) -> KubernetesStatus {
        let (mut attempts, mut problems, mut services) = (self.attempts.lock(), vec![], vec![]);
        for state in self.watches.iter().map(|watch| watch.state.lock()) {
            problems.extend(state.problem.clone());
            for (name, marked) in &state.services {
                let outcome = match marked {
                    Ok(wanted) => attempts.outcome(wanted),
                    Err(problem) => Some(Err(problem.clone())),
                };
                services.push(ServiceStatus {
                    service: name.to_string(),
                    agent_id: outcome.clone().and_then(|it| it.ok()),
                    problem: outcome.and_then(|it| it.err()),
                });
            }
        }
        problems.dedup();
        KubernetesStatus { server: self.api.server.to_string(), problems, services }
    }
}

fn actor() -> Actor {
    Actor { name: "kubernetes".to_owned(), is_operator: false }
}
