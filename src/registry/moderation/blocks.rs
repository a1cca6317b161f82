//! Blocking a domain with every name under it.

use std::sync::Arc;

use serde::Serialize;
use url::Host;
use utoipa::ToSchema;

use super::decisions::MAX_REASON;
use crate::judge::Address;
use crate::model::{
    Action, Actor, AuditDetails, Block, Clock, ListingState, Principal, StoredListing, host_of,
};
use crate::registry::edit::ListingEdit;
use crate::registry::input::typed_text;
use crate::registry::search::Search;
use crate::registry::{Error, Result, Settings, require_admin};
use crate::store::Store;

/// The state reason by which lifting a block knows the listings that it hid. It is stored.
const BLOCKED: &str = "Its domain is blocked.";

/// A block, and what it did.
#[derive(Debug, Serialize, ToSchema)]
pub struct Blocked {
    #[serde(flatten)]
    pub block: Block,
    /// How many listings it has hidden.
    pub hidden: usize,
}

/// What a block would do.
pub struct BlockPreview {
    pub domain: String,
    /// How many listings it would hide.
    pub listings: i64,
    /// It is a public suffix such as `com`, under which unrelated parties have domains.
    pub is_suffix: bool,
    /// The reason of the block that the domain has already.
    pub earlier_reason: Option<String>,
}

/// Blocks and unblocks domains for the operator.
pub struct Blocks {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) search: Arc<Search>,
}

impl Blocks {
    /// Says what blocking a domain would do.
    pub async fn preview(&self, principal: &Principal, typed: &str) -> Result<BlockPreview> {
        require_admin(principal)?;
        let domain = domain_in(typed)?;
        let is_suffix = psl::suffix_str(&domain) == Some(&domain) && !domain.starts_with('[');
        let earlier_reason = self.store.block_reason(&domain).await?;
        Ok(BlockPreview {
            listings: self.store.listings_under(&domain).await?,
            domain,
            is_suffix,
            earlier_reason,
        })
    }

    /// Hides the listings of a domain and of every name under it, and refuses new ones. They have
    /// left search when this returns. A domain that is blocked already keeps its reason, unless
    /// another is given.
    pub async fn add(&self, principal: &Principal, domain: &str, reason: &str) -> Result<Blocked> {
        require_admin(principal)?;
        let (domain, reason) = (domain_in(domain)?, typed_text("reason", reason, MAX_REASON)?);
        let reason = match reason.is_empty() {
            true => self.store.block_reason(&domain).await?.unwrap_or_default(),
            false => reason,
        };
        let (actor, now) = (Actor::of(principal), self.clock.now());
        let event =
            actor.did_with(Action::Block, &domain, AuditDetails::default().because(&reason), now);
        let block = Block { domain, reason, created_at: now };
        let hide = |stored: StoredListing| {
            hide_as_blocked(stored.into()).into_save(&actor, &self.settings, now)
        };
        let hidden = self.store.add_block(&block, event, hide).await?;
        self.search.wait_until_unsearchable().await;
        Ok(Blocked { block, hidden })
    }

    /// Lifts a block, and brings back what it hid unless another block covers it. Returns how many
    /// listings that is. The agents that were named while it held are tried again.
    pub async fn remove(&self, principal: &Principal, typed: &str) -> Result<usize> {
        require_admin(principal)?;
        let (actor, now) = (Actor::of(principal), self.clock.now());
        let restore = |stored: StoredListing| {
            let mut edit = ListingEdit::from(stored);
            edit.end_withdrawal(ListingState::Hidden, &self.settings, now);
            edit.action = Some(Action::Restore);
            edit.into_save(&actor, &self.settings, now)
        };
        let remove = |domain: &str| {
            self.store.remove_block(actor.did(Action::Unblock, domain, now), BLOCKED, restore)
        };
        // As it is listed comes first, because a stored block need not be one that can be added.
        match remove(&typed_text("domain", typed, 2048)?).await? {
            Some(restored) => Ok(restored),
            None => remove(&domain_in(typed)?).await?.ok_or(Error::NotFound),
        }
    }

    /// Returns a page of blocks, by domain.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<Block>> {
        require_admin(principal)?;
        Ok(self.store.blocks(offset).await?)
    }
}

/// Hides a listing in such a way that lifting the block on its domain brings it back.
pub(in crate::registry) fn hide_as_blocked(mut edit: ListingEdit) -> ListingEdit {
    edit.set_state(ListingState::Hidden, Some(BLOCKED));
    edit.action = Some(Action::Hide);
    edit
}

/// Returns the one domain or IP address that was meant. A list, a range or a pattern is refused,
/// since it would be stored and match nothing.
fn domain_in(typed: &str) -> Result<String> {
    let refusal = || {
        Error::Invalid(
            "`domain` must be one domain name, such as spam.example, or one IP address. A block \
             covers every name under its domain, and takes no list, range or pattern."
                .to_owned(),
        )
    };
    let bare = typed.trim().trim_start_matches("*.").trim_start_matches('.');
    let is_ipv6 = bare.parse::<std::net::Ipv6Addr>().is_ok();
    let address = Address::parse(&if is_ipv6 { format!("[{bare}]") } else { bare.to_owned() });
    let url = address.map_err(|_| refusal())?.url;
    let host = host_of(&url);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    let is_range = url.path().trim_matches('/').parse::<u8>().is_ok();
    let is_one = match url.host() {
        Some(Host::Domain(_)) => host.split('.').all(is_label),
        // A URL parser reads 127.0.4 as 127.0.0.4.
        Some(Host::Ipv4(_)) => bare.contains(host) && !is_range,
        _ => !is_range,
    };
    let is_list = bare.contains([',', ';']) || bare.contains(char::is_whitespace);
    if is_one && !is_list { Ok(host.to_owned()) } else { Err(refusal()) }
}

#[cfg(test)]
mod tests {
    use super::domain_in;

    #[test]
    fn a_domain_is_read_as_meant_or_refused() {
        for typed in [".corp.example", "*.CORP.example.", " https://corp.example:8443/card.json "] {
            assert_eq!(domain_in(typed).unwrap(), "corp.example", "{typed}");
        }
        assert_eq!(domain_in("::1").unwrap(), "[::1]");
        assert_eq!(domain_in("bücher.example").unwrap(), "xn--bcher-kva.example");
        let ranges = ["127.0.4.0/24", "127.0.4", "127.0.4.*", "127.0.4.1-127.0.4.9", "fd00::/8"];
        let lists = ["a.example,b.example", "a.example\nb.example", "https://a.example/ b.example"];
        for typed in
            ["*", "", ".", "a.*.example", "spam*", "a..example"].iter().chain(&ranges).chain(&lists)
        {
            assert!(domain_in(typed).is_err(), "{typed}");
        }
    }
}
