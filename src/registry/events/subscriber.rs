//! What the maker of a subscription may see when its events are sent.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use crate::model::{Credential, Principal, Rights, Scope, Subscriber, Time, Visibility};
use crate::registry::{Result, Settings};
use crate::sso::LAPSE_TIME;
use crate::store::Store;

/// Returns what a subscriber may see now, or why it may no longer read. With an owner token it sees
/// what that token does. A key or an account beside it lets it in, and its labels still confine it.
pub(super) async fn visibility_of(
    subscriber: &Subscriber,
    store: &Store,
    settings: &Settings,
    now: Time,
) -> Result<std::result::Result<Visibility, String>> {
    let mut principal = Principal::anonymous(Ipv4Addr::UNSPECIFIED.into());
    principal.credentials.extend(subscriber.is_operator.then_some(Credential::AdminToken));
    if let Some(id) = &subscriber.key_id {
        let Some(key) = store.key_with_id(id).await?.and_then(|key| key.into_credential(now))
        else {
            return Ok(Err("The key that made this subscription has expired.".to_owned()));
        };
        principal.credentials.push(key);
    }
    if let Some((id, first_rights)) = &subscriber.account {
        let Some(account) = store.account(id).await?.filter(|it| it.lapses_at > now) else {
            return Ok(Err(format!(
                "Its holder has not signed in, or shown a token, for {} days. Do so, and resume it.",
                LAPSE_TIME.as_secs() / (24 * 3600)
            )));
        };
        let rights = settings.sso.grants.rights(&account);
        let Some(rights) = rights.and_then(|rights| rights.shared_with(first_rights)) else {
            return Ok(Err("Its holder no longer has the grant that it was made with.".to_owned()));
        };
        principal.credentials.push(Credential::Account { account: account.into(), rights });
    }
    if settings.permissions().require_reader(&principal).is_err() {
        let reason = "The registry is private, and this subscription was made without a key.";
        return Ok(Err(reason.to_owned()));
    }
    let Some(proof) = &subscriber.owner_proof else { return Ok(Ok(Visibility::of(&principal))) };
    let confining =
        principal.rights().filter(|it| it.scope != Scope::Admin && !it.labels.is_empty());
    let rights = confining.map(|it| Rights { teams: BTreeMap::new(), ..it.clone() });
    Ok(Ok(Visibility::of_holder(rights, store.owner_with_proof(proof).await?.as_ref())))
}
