//! How much of a node one caller may hold: requests, request bodies and unsent answers.

use std::net::IpAddr;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::model::{Exhausted, KeyedSemaphore, Principal, Scope, Share, ShareLimits, Shares};
use crate::registry::{Error, Result};

const MIB: usize = 1 << 20;

/// Whose share a request counts against.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    /// A network address with no key.
    Address(IpAddr),
    /// An address that is signing in. It may be the operator's, so it has a share apart.
    SigningIn(IpAddr),
    /// The holder of a key.
    Key(String),
    /// The holder of the `admin` scope.
    Operator(String),
}

impl Party {
    /// Returns the party of a principal.
    pub fn of(principal: &Principal, is_signing_in: bool) -> Self {
        match principal.scope() {
            Some(Scope::Admin) => Self::Operator(principal.party()),
            Some(_) => Self::Key(principal.party()),
            None if is_signing_in => Self::SigningIn(principal.network()),
            None => Self::Address(principal.network()),
        }
    }
}

/// One limited resource. The totals rise from addresses to keys to the operator, so that each
/// finds room that those before it cannot take.
pub struct Pool {
    shares: Shares<Party>,
    /// What is counted, as a refusal names it.
    what: &'static str,
    /// The amount that `what` counts as one.
    unit: usize,
    address: ShareLimits,
    key: ShareLimits,
    operator: ShareLimits,
    /// What a caller who holds little may have, even when others have used up their total.
    modest: ShareLimits,
}

impl Pool {
    /// Grants an amount at once, or returns a refusal that names the limit.
    pub fn acquire(&self, party: &Party, amount: usize) -> Result<Share<Party>> {
        let limits = match party {
            Party::Address(_) => self.address,
            Party::SigningIn(_) => ShareLimits { total: self.key.total, ..self.modest },
            Party::Key(_) => self.key,
            Party::Operator(_) => self.operator,
        };
        let within = |limits| self.shares.acquire(party.clone(), amount, limits);
        let Self { what, unit, .. } = *self;
        match within(limits) {
            Ok(share) => Ok(share),
            Err(Exhausted::OwnShare) => Err(Error::RateLimited {
                message: format!("The limit for one caller is {} {what}. Try again shortly.", limits.each / unit),
                retry_after: Duration::from_secs(2),
            }),
            Err(Exhausted::Total) => within(self.modest).map_err(|_| {
                Error::Unavailable(format!(
                    "The registry is overloaded: it is at its limit of {} {what}. Try again shortly.",
                    limits.total / unit
                ))
            }),
        }
    }
}

/// The pools of one node.
pub struct Capacity {
    /// Requests whose body is still arriving. They take no place among `requests`.
    pub uploads: Pool,
    /// Requests that are being handled.
    pub requests: Pool,
    /// Bytes of request bodies in memory.
    pub bodies: Pool,
    /// Bytes of answers that their callers have not read yet.
    pub answers: Pool,
    reads_by_address: KeyedSemaphore<IpAddr>,
    anonymous_reads: Semaphore,
}

impl Default for Capacity {
    fn default() -> Self {
        let pool = |what, unit, limits: [(usize, usize); 4]| {
            let [address, modest, key, operator] =
                limits.map(|(each, total)| ShareLimits { each: each * unit, total: total * unit });
            Pool { shares: Shares::default(), what, unit, address, key, operator, modest }
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // One for each worker thread, so that another caller waits behind one of them at most.
        let reads_at_once = cores.max(2);
        // Each list has the share and the total of: an address, a modest caller, a key, the operator.
        // Uploads have no total of their own, as each takes a connection that can be closed.
        let any = usize::MAX;
        Self {
            uploads: pool(
                "request bodies arriving at once",
                1,
                [(256, any), (8, any), (768, any), (any, any)],
            ),
            requests: pool(
                "requests at once",
                1,
                [(256, 768), (8, 1024), (768, 1280), (1536, 1536)],
            ),
            bodies: pool(
                "MiB of request bodies at once",
                MIB,
                [(16, 32), (1, 48), (32, 64), (80, 80)],
            ),
            answers: pool("MiB of unread answers", MIB, [(32, 64), (4, 96), (64, 128), (160, 160)]),
            reads_by_address: KeyedSemaphore::new(reads_at_once),
            anonymous_reads: Semaphore::new((4 * reads_at_once).max(32)),
        }
    }
}

impl Capacity {
    /// Waits until a GET from an address may run. Each can hold a listing of some megabytes, so
    /// few run at once, and an address's backlog waits behind that address alone.
    pub async fn turn_to_read(
        &self,
        address: IpAddr,
    ) -> (OwnedSemaphorePermit, SemaphorePermit<'_>) {
        let own = self.reads_by_address.acquire(address).await;
        (own, self.anonymous_reads.acquire().await.expect("never closed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_from_many_addresses_leaves_room_for_a_newcomer_a_key_and_the_operator() {
        let (pool, mut held) = (Capacity::default().requests, Vec::new());
        let mut take_all = |party: Party| {
            let before = held.len();
            held.extend(std::iter::from_fn(|| pool.acquire(&party, 1).ok()));
            held.len() - before
        };
        let address = |host| IpAddr::from([192, 0, 2, host]);
        let taken: Vec<_> = (0..40).map(|host| take_all(Party::Address(address(host)))).collect();
        assert_eq!((&taken[..5], taken[39]), (&[256, 256, 256, 8, 8][..], 0));
        assert_eq!(take_all(Party::SigningIn(address(0))), 8);
        assert_eq!(take_all(Party::Key("key".to_owned())), 248);
        assert_eq!(take_all(Party::Operator("operator".to_owned())), 256);
    }
}
