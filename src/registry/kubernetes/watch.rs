//! One node's copy of the marked Services, which a watch keeps current.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::bail;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::api::ApiClient;
use super::marks::{Marked, read_marks};
use super::objects::{ServiceName, ServiceObject, WatchEvent};
use super::settings::KubernetesSettings;
use crate::registry::{Error, Result};

/// Follows the Services of one namespace, or of all.
pub struct ServiceWatch {
    api: Arc<ApiClient>,
    settings: Arc<KubernetesSettings>,
    namespace: Option<String>,
    /// Counts the changes to the marked Services.
    changes: watch::Sender<i64>,
    pub(super) state: Mutex<WatchState>,
}

/// What a watch knows.
pub(super) struct WatchState {
    pub services: BTreeMap<ServiceName, Marked>,
    /// Why `services` may be out of date. Nothing is listed or removed by it meanwhile.
    pub problem: Option<String>,
    /// Where the next watch starts. Without it the Services are listed afresh.
    version: Option<String>,
}

impl ServiceWatch {
    /// Makes a watch that knows nothing yet.
    pub(super) fn new(
        api: Arc<ApiClient>,
        settings: Arc<KubernetesSettings>,
        namespace: Option<String>,
        changes: watch::Sender<i64>,
    ) -> Self {
        let problem = Some("The Services have not been read yet.".to_owned());
        let state = Mutex::new(WatchState { services: BTreeMap::new(), problem, version: None });
        Self { api, settings, namespace, changes, state }
    }

    /// Returns whether a Service of this name would be among those that it follows.
    pub(super) fn covers(&self, name: &ServiceName) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == name.namespace)
    }

    /// Follows the Services until the API server ends the watch, which it does each minute.
    pub async fn follow(&self) -> Result<()> {
        self.list_and_watch().await.map_err(|error| {
            let problem = format!("The API server at {} failed: {error:#}", self.api.server);
            let mut state = self.state.lock();
            (state.problem, state.version) = (Some(problem.clone()), None);
            Error::Unavailable(problem)
        })
    }

    async fn list_and_watch(&self) -> anyhow::Result<()> {
        let known = self.state.lock().version.clone();
        let version = match known {
            Some(version) => version,
            None => self.list().await?,
        };
        self.api.watch(self.namespace.as_deref(), &version, |event| self.apply(event)).await
    }

    async fn list(&self) -> anyhow::Result<String> {
        let mut services = BTreeMap::new();
        let keep = |service: ServiceObject| {
            services.extend(read_marks(&service, &self.settings).map(|it| (service.name(), it)));
        };
        let version = self.api.list(self.namespace.as_deref(), "", keep).await?;
        *self.state.lock() = WatchState { services, problem: None, version: Some(version.clone()) };
        self.changes.send_modify(|count| *count += 1);
        Ok(version)
    }

    fn apply(&self, event: WatchEvent) -> anyhow::Result<()> {
        let (marked, service) = match event {
            WatchEvent::Added(it) | WatchEvent::Modified(it) => {
                (read_marks(&it, &self.settings), it)
            }
            WatchEvent::Deleted(it) | WatchEvent::Bookmark(it) => (None, it),
            // The server no longer has the events since that version, as happens in normal use.
            WatchEvent::Error(failure) if failure.code == 410 => {
                self.state.lock().version = None;
                return Ok(());
            }
            WatchEvent::Error(failure) => bail!("its watch ended with: {}", failure.message),
        };
        let mut state = self.state.lock();
        let before = match marked.clone() {
            Some(marked) => state.services.insert(service.name(), marked),
            None => state.services.remove(&service.name()),
        };
        state.version = Some(service.metadata.resource_version);
        if before != marked {
            self.changes.send_modify(|count| *count += 1);
        }
        Ok(())
    }
}
