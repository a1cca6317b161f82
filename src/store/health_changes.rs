//! Log lines and counts of changes of health, on which an operator can alert.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use strum::VariantArray;

use crate::model::HealthStatus;

/// The changes of health that this node has committed. Clones share the counts.
#[derive(Clone, Default)]
pub(super) struct HealthChanges(Arc<Mutex<BTreeMap<HealthStatus, u64>>>);

impl HealthChanges {
    /// Logs and counts one committed change.
    pub fn report(&self, agent: &str, from: HealthStatus, to: HealthStatus) {
        *self.0.lock().entry(to).or_default() += 1;
        match (from, to) {
            (_, HealthStatus::Down | HealthStatus::Broken) => {
                tracing::warn!(agent, %from, %to, "health changed");
            }
            // Every new listing has one of these.
            (HealthStatus::Unchecked, _) => tracing::debug!(agent, %from, %to, "health changed"),
            _ => tracing::info!(agent, %from, %to, "health changed"),
        }
    }

    /// Returns how many changes there have been to each status, those with none included.
    pub fn counts(&self) -> Vec<(HealthStatus, u64)> {
        let counts = self.0.lock();
        HealthStatus::VARIANTS
            .iter()
            .map(|to| (*to, counts.get(to).copied().unwrap_or(0)))
            .collect()
    }
}
