//! Host names that the network policy allows for as long as something vouches for them.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::RwLock;

/// A set of host names that changes while the node runs. Its clones are the same set.
#[derive(Clone, Debug, Default)]
pub struct HostSet(Arc<RwLock<HashSet<String>>>);

impl HostSet {
    /// Changes the names. No request is checked against them meanwhile.
    pub fn update(&self, change: impl FnOnce(&mut HashSet<String>)) {
        change(&mut self.0.write());
    }

    /// Returns whether the name is among them now.
    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.read().contains(name)
    }
}

impl PartialEq for HostSet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for HostSet {}
