//! The parts of a card that a signature must cover before it makes the card `verified`.

use crate::card;
use crate::model::format::Json;
use crate::verify::Profile;

/// The top-level members that say where credentials go, in lower case and without separators.
const SECURITY_MEMBERS: [&str; 3] = ["securityschemes", "authentication", "auth"];
/// How the names of their members that hold such a URL end, spelled the same way.
const CREDENTIAL_URLS: [&str; 7] = [
    "tokenurl",
    "authorizationurl",
    "refreshurl",
    "metadataurl",
    "connecturl",
    "endpoint",
    "issuer",
];

/// Returns the first essential part of a card that a signature under this profile would leave out.
pub fn essential_gap(card: &Json, profile: Profile) -> Option<&'static str> {
    gap(card, &profile.covered(card), &profile.uncovered(card))
}

/// Returns the first essential part that is served and not covered.
pub(super) fn gap(served: &Json, covered: &Json, uncovered: &[String]) -> Option<&'static str> {
    let is_whole_skill = |pointer: &String| {
        let rest = pointer.strip_prefix("/skills");
        rest.is_some_and(|rest| rest.is_empty() || rest.rfind('/') == Some(0))
    };
    let signed_urls = credential_urls(covered);
    let is_unsigned = |url| signed_urls.binary_search(url).is_err();
    [
        (covered.get("name").is_none_or(Json::is_empty), "the name"),
        (uncovered.iter().any(is_whole_skill), "every skill"),
        (!card::declares_endpoint(covered), "any endpoint"),
        (credential_urls(served).iter().any(is_unsigned), "every URL that credentials are sent to"),
    ]
    .into_iter()
    .find_map(|(is_missing, part)| is_missing.then_some(part))
}

/// Returns the token, authorisation and discovery URLs under any spelling, sorted.
fn credential_urls<'j>(card: &'j Json) -> Vec<&'j str> {
    let mut urls = Vec::new();
    for (name, member) in card.members() {
        if SECURITY_MEMBERS.contains(&card::folded(name).as_str()) {
            collect_urls(member, false, &mut urls);
        }
    }
    urls.sort_unstable();
    urls
}

fn collect_urls<'j>(value: &'j Json, is_url: bool, urls: &mut Vec<&'j str>) {
    urls.extend(value.as_str().filter(|text| is_url && !text.is_empty()));
    value.elements().iter().for_each(|element| collect_urls(element, is_url, urls));
    for (name, member) in value.members() {
        let name = card::folded(name);
        collect_urls(member, CREDENTIAL_URLS.iter().any(|ending| name.ends_with(ending)), urls);
    }
}
