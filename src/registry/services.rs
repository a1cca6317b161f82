//! Building every service of one node.

use std::sync::Arc;

use super::console::Console;
use super::crawl::{ExtendedCards, OutageDetector, Prober, Refresher, Robots};
use super::discovery::Manifests;
use super::edit::Editor;
use super::events::{Deliveries, EventFeed, Subscriptions, WebhookSender};
use super::fetch_limits::FetchLimits;
use super::kubernetes::KubernetesSource;
use super::ownership::ProofFinder;
use super::registration::Registrar;
use super::search::{Comparer, Search, SearchSettings};
use super::{
    Access, ApiKeys, Blocks, Claims, Crawler, Deprecations, Discovery, FormAnswers, Identity,
    Listings, Maintenance, Management, Moderation, Monitoring, Moves, OwnerSessions, Pinning,
    Queues, Rechecks, Reports, Settings, Sources, Submissions,
};
use crate::fetch::{Dns, Fetcher};
use crate::judge::{Inspector, Judge};
use crate::model::Clock;
use crate::store::Store;

/// The services of one node. It only hands them out: a handler or a job takes those that it calls.
pub struct Registry {
    pub settings: Arc<Settings>,
    pub clock: Clock,
    pub access: Arc<Access>,
    pub api_keys: Arc<ApiKeys>,
    pub blocks: Arc<Blocks>,
    pub claims: Arc<Claims>,
    pub comparer: Arc<Comparer>,
    pub console: Arc<Console>,
    pub crawler: Arc<Crawler>,
    pub deliveries: Arc<Deliveries>,
    pub deprecations: Arc<Deprecations>,
    pub discovery: Arc<Discovery>,
    pub event_feed: Arc<EventFeed>,
    pub form_answers: Arc<FormAnswers>,
    pub identity: Arc<Identity>,
    pub kubernetes: Option<Arc<KubernetesSource>>,
    pub listings: Arc<Listings>,
    pub maintenance: Arc<Maintenance>,
    pub management: Arc<Management>,
    pub moderation: Arc<Moderation>,
    pub monitoring: Arc<Monitoring>,
    pub moves: Arc<Moves>,
    pub owner_sessions: Arc<OwnerSessions>,
    pub pinning: Arc<Pinning>,
    pub queues: Arc<Queues>,
    pub rechecks: Arc<Rechecks>,
    pub reports: Arc<Reports>,
    pub search: Arc<Search>,
    pub sources: Arc<Sources>,
    pub submissions: Arc<Submissions>,
    pub subscriptions: Arc<Subscriptions>,
}

/// Makes a service from clones of the variables that its fields are named after.
macro_rules! service {
    ($name:ident { $($field:ident),* }) => {
        Arc::new($name { $($field: $field.clone()),* })
    };
}

impl Registry {
    /// Opens the index, and builds the services on a store.
    pub async fn open(
        settings: Settings,
        search: SearchSettings,
        store: Store,
        dns: Arc<dyn Dns>,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let (permissions, settings) = (settings.permissions(), Arc::new(settings));
        let user_agent =
            format!("agentdex/{} (+{})", env!("CARGO_PKG_VERSION"), settings.url("/crawler"));
        let fetcher = Fetcher::new(settings.policy.clone(), dns, &user_agent)?
            .with_profiles(&settings.fetch_profiles)?;
        let judge = Judge::new(fetcher.clone(), clock.clone(), settings.key_set_lifetime());
        let inspector = Arc::new(Inspector::new(fetcher.clone(), judge.clone()));
        let search = Arc::new(Search::open(search, permissions, &store).await?);
        let limits = Arc::new(FetchLimits::default());
        let robots = Arc::new(Robots::new(fetcher.clone(), clock.clone(), &settings));
        let outages = Arc::new(OutageDetector::new(fetcher.clone(), clock.clone(), &settings));

        // These do the work that several of the services share.
        let editor = service!(Editor { store, clock, settings, judge });
        let prober = service!(Prober { fetcher, clock, settings, outages });
        let extended_cards = service!(ExtendedCards { fetcher, judge });
        let refresher = service!(Refresher {
            extended_cards,
            store,
            clock,
            settings,
            fetcher,
            inspector,
            editor,
            robots,
            outages
        });
        let registrar = service!(Registrar { store, clock, settings, editor, refresher });
        let manifests = service!(Manifests { clock, settings, fetcher, robots, limits });
        let sender = Arc::new(WebhookSender::new(&fetcher, &clock));
        let deliveries = Arc::new(Deliveries::new(&store, &clock, &settings, &sender));
        let proofs = service!(ProofFinder { fetcher });

        let listings = service!(Listings { store, clock, settings });
        let rechecks = Arc::new(Rechecks::new(&editor, &prober, &search));
        let claims = service!(Claims { store, clock, settings, fetcher, editor, proofs, limits });
        let discovery = service!(Discovery {
            store,
            clock,
            settings,
            inspector,
            registrar,
            manifests,
            robots,
            limits
        });
        let source = |cluster| KubernetesSource::new(cluster, &fetcher, &inspector, &registrar);
        let kubernetes = settings.kubernetes.as_ref().map(source).transpose()?.map(Arc::new);
        let management =
            service!(Management { store, clock, settings, claims, editor, refresher, search });
        Ok(Self {
            access: Arc::new(Access::new(&settings, store.clone(), clock.clone())?),
            api_keys: service!(ApiKeys { store, clock }),
            blocks: service!(Blocks { store, clock, settings, search }),
            console: Arc::new(Console::new(listings.clone(), rechecks.clone(), fetcher.clone())),
            crawler: service!(Crawler {
                store,
                clock,
                settings,
                editor,
                refresher,
                prober,
                outages
            }),
            deprecations: service!(Deprecations { store, clock, settings, management }),
            event_feed: service!(EventFeed { store, permissions }),
            form_answers: service!(FormAnswers { store, clock }),
            identity: Arc::new(Identity::open(&settings, &store).await?),
            maintenance: Arc::new(Maintenance::new(&store, &clock, &settings, &editor)),
            moderation: service!(Moderation { store, clock, settings, editor, search }),
            monitoring: service!(Monitoring { store, clock, deliveries, kubernetes }),
            moves: service!(Moves {
                store,
                clock,
                settings,
                claims,
                editor,
                inspector,
                search,
                limits
            }),
            owner_sessions: service!(OwnerSessions { store, clock }),
            pinning: service!(Pinning { store, clock, claims, editor, management }),
            queues: service!(Queues { store }),
            comparer: Arc::new(Comparer::new(&search, &clock)),
            reports: service!(Reports { store, clock, permissions, limits }),
            sources: service!(Sources { store, clock, settings, fetcher, manifests }),
            submissions: service!(Submissions {
                permissions,
                inspector,
                registrar,
                discovery,
                search,
                limits
            }),
            subscriptions: service!(Subscriptions {
                store,
                clock,
                permissions,
                fetcher,
                sender,
                limits
            }),
            claims,
            deliveries,
            discovery,
            kubernetes,
            listings,
            rechecks,
            management,
            search,
            settings,
            clock,
        })
    }
}
