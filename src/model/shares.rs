//! Fair shares of something that a node has only so much of.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

/// Counts what each party holds of a limited resource, such as connections or bytes.
pub struct Shares<Party>(Arc<Mutex<Holdings<Party>>>);

struct Holdings<Party> {
    total: usize,
    by_party: HashMap<Party, usize>,
}

/// The most that may be held once an amount is granted. Giving most callers a lower `total` than
/// the operator keeps room for the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShareLimits {
    pub each: usize,
    pub total: usize,
}

/// Why an amount was not granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    /// The party holds its whole share.
    OwnShare,
    /// All parties together hold the total.
    Total,
}

/// An amount that a party holds until this is dropped.
pub struct Share<Party: Hash + Eq> {
    holdings: Arc<Mutex<Holdings<Party>>>,
    party: Party,
    amount: usize,
}

impl<Party> Default for Shares<Party> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Holdings { total: 0, by_party: HashMap::default() })))
    }
}

impl<Party: Hash + Eq + Clone> Shares<Party> {
    /// Grants an amount at once, or says which limit it would pass.
    pub fn acquire(
        &self,
        party: Party,
        amount: usize,
        limits: ShareLimits,
    ) -> Result<Share<Party>, Exhausted> {
        let mut holdings = self.0.lock();
        let held = holdings.by_party.get(&party).copied().unwrap_or(0);
        if holdings.total + amount > limits.total {
            return Err(Exhausted::Total);
        }
        if held + amount > limits.each {
            return Err(Exhausted::OwnShare);
        }
        holdings.total += amount;
        holdings.by_party.insert(party.clone(), held + amount);
        Ok(Share { holdings: self.0.clone(), party, amount })
    }
}

impl<Party: Hash + Eq> Drop for Share<Party> {
    fn drop(&mut self) {
        let mut holdings = self.holdings.lock();
        holdings.total -= self.amount;
        match holdings.by_party.get_mut(&self.party) {
            Some(held) if *held > self.amount => *held -= self.amount,
            _ => drop(holdings.by_party.remove(&self.party)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_party_at_its_share_leaves_room_for_others_and_gets_back_what_it_drops() {
        let (shares, limits) = (Shares::default(), ShareLimits { each: 4, total: 6 });
        let first = shares.acquire("a", 3, limits).unwrap();
        assert_eq!(shares.acquire("a", 2, limits).err(), Some(Exhausted::OwnShare));
        let second = shares.acquire("b", 3, limits).unwrap();
        assert_eq!(shares.acquire("c", 1, limits).err(), Some(Exhausted::Total));
        drop((first, second));
        assert!(shares.0.lock().by_party.is_empty());
        assert!(shares.acquire("a", 4, limits).is_ok());
    }
}
