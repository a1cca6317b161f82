//! The connections that are open, and the choice of which to close when there are too many.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::model::{Share, ShareLimits, Shares};

/// The connections whose request head is large, each of which keeps a large buffer.
const LARGE_HEADS: ShareLimits = ShareLimits { each: 64, total: 256 };
/// Stands in `waiting_since` for a connection whose request is being handled.
const BUSY: u64 = u64::MAX;

/// The open connections of one node.
///
/// A new connection is never refused, since it may be the operator's. Past a limit, room is made by
/// closing the one that has waited longest on its client, of the address that has the most.
pub struct OpenConnections {
    limits: ShareLimits,
    table: Mutex<Table>,
    /// Numbers events in order, in place of a clock.
    ticks: AtomicU64,
    large_heads: Shares<IpAddr>,
}

#[derive(Default)]
struct Table {
    total: usize,
    by_network: HashMap<IpAddr, HashMap<u64, Arc<Activity>>>,
}

struct Activity {
    waiting_since: AtomicU64,
    eviction: Notify,
}

/// One connection's entry among the open ones, which lasts until this is dropped.
pub struct Registration {
    connections: Arc<OpenConnections>,
    network: IpAddr,
    is_proxy: bool,
    id: u64,
    activity: Arc<Activity>,
}

impl OpenConnections {
    /// Returns an empty table with these limits.
    pub fn new(limits: ShareLimits) -> Arc<Self> {
        let (table, ticks, large_heads) = Default::default();
        Arc::new(Self { limits, table, ticks, large_heads })
    }

    /// Adds a connection. A trusted proxy carries many clients, so only the total limits it.
    pub fn register(self: &Arc<Self>, network: IpAddr, is_proxy: bool) -> Registration {
        let id = self.ticks.fetch_add(1, Relaxed);
        let activity = Arc::new(Activity { waiting_since: id.into(), eviction: Notify::new() });
        let mut table = self.table.lock();
        let own = table.by_network.get(&network).map_or(0, HashMap::len);
        if !is_proxy && own >= self.limits.each {
            table.evict_from(network);
        } else if table.total >= self.limits.total
            && let Some(largest) = table.network_with_most_waiting()
        {
            table.evict_from(largest);
        }
        table.total += 1;
        table.by_network.entry(network).or_default().insert(id, activity.clone());
        Registration { connections: self.clone(), network, is_proxy, id, activity }
    }
}

impl Table {
    fn network_with_most_waiting(&self) -> Option<IpAddr> {
        let is_waiting = |activity: &&Arc<Activity>| activity.waiting_since.load(Relaxed) != BUSY;
        let most =
            self.by_network.iter().max_by_key(|(_, own)| own.values().filter(is_waiting).count());
        most.map(|(&network, _)| network)
    }

    /// Busy connections are spared. The limits on requests bound their number.
    fn evict_from(&mut self, network: IpAddr) {
        let own = self.by_network.get(&network).into_iter().flatten();
        let oldest = own.map(|(&id, activity)| (activity.waiting_since.load(Relaxed), id)).min();
        if let Some((since, id)) = oldest
            && since != BUSY
            && let Some(activity) = self.remove(network, id)
        {
            activity.eviction.notify_one();
        }
    }

    fn remove(&mut self, network: IpAddr, id: u64) -> Option<Arc<Activity>> {
        let own = self.by_network.get_mut(&network)?;
        let activity = own.remove(&id)?;
        if own.is_empty() {
            self.by_network.remove(&network);
        }
        self.total -= 1;
        Some(activity)
    }
}

impl Registration {
    /// Keeps the connection from being closed to make room.
    pub fn mark_busy(&self) {
        self.activity.waiting_since.store(BUSY, Relaxed);
    }

    /// Records that the node waits on the client from now on.
    pub fn mark_waiting(&self) {
        self.activity.waiting_since.store(self.connections.ticks.fetch_add(1, Relaxed), Relaxed);
    }

    /// Waits until the connection is chosen to be closed.
    pub async fn evicted(&self) {
        self.activity.eviction.notified().await;
    }

    /// Returns a place among the connections with a large request head, if one is free.
    pub fn acquire_large_head(&self) -> Option<Share<IpAddr>> {
        let each = if self.is_proxy { LARGE_HEADS.total } else { LARGE_HEADS.each };
        self.connections
            .large_heads
            .acquire(self.network, 1, ShareLimits { each, ..LARGE_HEADS })
            .ok()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.connections.table.lock().remove(self.network, self.id);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn open(
        connections: &Arc<OpenConnections>,
        host: u8,
        is_proxy: bool,
        count: usize,
    ) -> Vec<Registration> {
        (0..count).map(|_| connections.register([192, 0, 2, host].into(), is_proxy)).collect()
    }

    fn evicted(registrations: &[Registration]) -> Vec<bool> {
        registrations.iter().map(|one| one.evicted().now_or_never().is_some()).collect()
    }

    #[test]
    fn room_is_made_at_the_cost_of_the_longest_wait_of_the_largest_holder() {
        let connections = OpenConnections::new(ShareLimits { each: 3, total: 5 });
        let (modest, flood) = (open(&connections, 1, false, 2), open(&connections, 2, false, 3));
        flood[0].mark_busy();
        let more = open(&connections, 2, false, 1);
        assert_eq!(evicted(&flood), [false, true, false]);
        flood[0].mark_waiting();
        let newcomer = open(&connections, 3, false, 1);
        assert_eq!(evicted(&flood), [false, false, true]);
        assert_eq!(evicted(&modest), [false, false]);
        drop((modest, flood, more, newcomer));
        let table = connections.table.lock();
        assert_eq!((table.total, table.by_network.len()), (0, 0));
    }

    #[test]
    fn a_trusted_proxy_is_held_to_the_total_alone() {
        let connections = OpenConnections::new(ShareLimits { each: 2, total: 4 });
        assert_eq!(evicted(&open(&connections, 1, true, 5)), [true, false, false, false, false]);
    }
}
