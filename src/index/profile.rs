//! A listing analysed for the catalog. This is the costly part of indexing, and needs no lock.

use foldhash::HashSet;
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::analysis::name_key;
use super::catalog::{Entry, Unit};
use super::meaning::passages_digest;
use super::summary::Summary;
use super::weights::{TermWeights, weigh};
use crate::model::search::{CAPABILITIES, Filter};
use crate::model::{Listing, site_of};

/// Each distinct pair of a binding and a version costs the catalog a bit for every listing.
const MAX_PAIRED_INTERFACES: usize = 16;

/// Of tags, media types and so on. Each costs memory, and time whenever facets are counted.
const MAX_DISTINCT_VALUES: usize = 3000;

/// A hash that is the same on every node and in every release.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    let digest = Sha256::digest(bytes);
    u64::from_le_bytes(std::array::from_fn(|at| digest[at]))
}

fn fingerprint_of(value: &impl Serialize) -> u64 {
    fingerprint(serde_json::to_vec(value).expect("domain types have string keys"))
}

/// Stands for everything that the index keeps of a listing, except its health.
pub fn stamp_of(listing: &Listing) -> u64 {
    let signature = &listing.verdict.signature;
    fingerprint_of(&(
        super::FORMAT,
        (&listing.id, &listing.name, &listing.card_url, &listing.card),
        (listing.created_at.timestamp_millis(), listing.updated_at.timestamp_millis()),
        (signature.status, signature.binding, signature.verified),
        (&listing.verdict.auth, listing.endpoint_elsewhere),
    ))
}

/// What the `skill` filter compares.
pub fn skill_key(id_or_name: &str) -> u64 {
    fingerprint(Filter::Skill.canonical(id_or_name))
}

pub struct Profile {
    /// Complete but for the numbers of its terms and values, which the catalog gives out.
    pub entry: Entry,
    pub terms: Vec<TermWeights>,
    /// Filter values, each with the unit that has it.
    pub values: Vec<(u16, Filter, String)>,
}

impl Profile {
    pub fn of(listing: &Listing) -> Self {
        let weights = weigh(listing);
        let skills = listing.card.skills.iter();
        let keys = skills.map(|skill| [skill_key(&skill.id), skill_key(&skill.name)]);
        let units = [[0; 2]].into_iter().chain(keys).zip(weights.credits);
        let entry = Entry {
            id: listing.id.as_str().into(),
            stamp: stamp_of(listing),
            passages: passages_digest(&listing.card),
            name_key: name_key(&listing.name).into(),
            created_at: listing.created_at.timestamp_millis(),
            updated_at: listing.updated_at.timestamp_millis(),
            is_copy: listing.endpoint_elsewhere,
            claims: claims(listing).into(),
            interfaces: interface_keys(listing),
            units: units.map(|(keys, credit)| Unit { keys, credit }).collect(),
            summary: Summary::pack(listing),
            ..Entry::default()
        };
        Self { entry, terms: weights.terms, values: values(listing) }
    }
}

/// What the `binding` and `protocol` filters compare when they must hold of one interface.
pub fn interface_key(binding: &str, protocol: &str) -> u64 {
    fingerprint_of(&(Filter::Binding.canonical(binding), Filter::Protocol.canonical(protocol)))
}

fn interface_keys(listing: &Listing) -> Box<[u64]> {
    let (interfaces, mut seen) = (listing.card.supported_interfaces.iter(), HashSet::default());
    let keys = interfaces.map(|it| interface_key(&it.protocol_binding, &it.protocol_version));
    keys.filter(|&key| seen.insert(key)).take(MAX_PAIRED_INTERFACES).collect()
}

/// Keys that a copy shares with its original: an endpoint, or a name at an endpoint's site.
/// An original claims only endpoints on its own site.
fn claims(listing: &Listing) -> Vec<u64> {
    let Ok(card_url) = Url::parse(&listing.card_url) else { return Vec::new() };
    let mut claims = Vec::new();
    for interface in &listing.card.supported_interfaces {
        let Some(url) = interface.http_url() else { continue };
        if listing.endpoint_elsewhere || site_of(&url) == site_of(&card_url) {
            let place = (url.host_str(), url.port(), url.path().trim_end_matches('/'));
            claims.push(fingerprint_of(&(place, &interface.tenant)));
            claims.push(fingerprint_of(&(site_of(&url), name_key(&listing.name))));
        }
    }
    claims.sort_unstable();
    claims.dedup();
    claims
}

fn values(listing: &Listing) -> Vec<(u16, Filter, String)> {
    let (card, verdict) = (&listing.card, &listing.verdict);
    let (mut values, mut distinct) = (Vec::new(), HashSet::default());
    let mut add = |unit: u16, filter: Filter, written: &str| {
        if written.trim().is_empty() {
            return;
        }
        let value = (filter, filter.canonical(written));
        if distinct.len() < MAX_DISTINCT_VALUES {
            distinct.insert(value.clone());
        }
        values.extend(distinct.contains(&value).then_some((unit, filter, value.1)));
    };
    add(0, Filter::Host, &listing.host);
    add(0, Filter::Provider, card.provider.as_ref().map_or("", |it| &it.organization));
    add(0, Filter::Signature, verdict.signature.status.as_str());
    add(0, Filter::Verified, &verdict.signature.verified.to_string());
    verdict.auth.iter().for_each(|kind| add(0, Filter::Auth, kind.as_str()));
    for interface in &card.supported_interfaces {
        add(0, Filter::Binding, &interface.protocol_binding);
        add(0, Filter::Protocol, &interface.protocol_version);
    }
    let able = &card.capabilities;
    let flags = [able.streaming, able.push_notifications, able.extended_agent_card];
    let named = CAPABILITIES.into_iter().zip(flags).filter(|(_, flag)| *flag == Some(true));
    let uris = able.extensions.iter().map(|it| &*it.uri).filter(|uri| uri.contains(':'));
    named.map(|(name, _)| name).chain(uris).for_each(|name| add(0, Filter::Capability, name));

    let skills = card.skills.iter().map(|it| (&it.tags[..], &it.input_modes, &it.output_modes));
    let defaults = (&[][..], &card.default_input_modes, &card.default_output_modes);
    for (unit, (tags, inputs, outputs)) in (0..).zip([defaults].into_iter().chain(skills)) {
        tags.iter().for_each(|tag| add(unit, Filter::Tag, tag));
        for (filter, modes) in [(Filter::Input, inputs), (Filter::Output, outputs)] {
            // Some cards put a list in one text.
            modes.iter().flat_map(|it| it.split(',')).for_each(|mode| add(unit, filter, mode));
        }
    }
    values
}
