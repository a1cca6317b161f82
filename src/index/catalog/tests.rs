//! Whatever is added and removed, the catalog agrees with a plain list of the same listings.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::model::search::{Filter, Filters, Sort};
use crate::model::{Listing, Skill, time_from_millis};

fn random_listing(random: &mut StdRng) -> Listing {
    let mut listing: Listing = Listing {
        id: format!("agent-{}", random.random_range(0..400)),
        created_at: time_from_millis(random.random_range(0..50)),
        ..Listing::default()
    };
    // Squaring makes some tags common and others rare.
    let tags =
        (0..3).map(|_| format!("tag{}", random.random_range(0..90u32).pow(2) / 90)).collect();
    listing.card.skills.push(Skill { tags, ..Skill::default() });
    listing
}

fn assert_agrees(catalog: &Catalog, listings: &BTreeMap<String, Listing>) {
    let mut by_age: Vec<&Listing> = listings.values().collect();
    by_age.sort_by_key(|listing| std::cmp::Reverse(listing.created_at));
    let sorted = catalog.sorted(Sort::Newest, None).map(|slot| &*catalog.entry(slot).id);
    assert!(sorted.eq(by_age.iter().map(|listing| &*listing.id)));

    let having = |tags: &[&str]| {
        let has = |it: &Listing, tag: &str| it.card.skills[0].tags.iter().any(|own| own == tag);
        listings.values().filter(|it| tags.iter().all(|tag| has(it, tag))).count()
    };
    for tag in ["tag0", "tag1", "tag80"] {
        let mut filters = Filters::default();
        filters.add(Filter::Tag, tag).unwrap();
        let matches = catalog.admit(&filters).slots;
        assert_eq!(matches.count(), having(&[tag]));
        assert_eq!(catalog.terms.uses_of(tag) as usize, having(&[tag]));
        for counted in &catalog.agent_facets(&matches)[&Filter::Tag] {
            assert_eq!(counted.count, having(&[tag, &counted.value]));
        }
    }
}

#[test]
fn orders_filters_and_facets_stay_true_through_changes_and_a_snapshot() {
    let mut random = StdRng::seed_from_u64(1);
    let (mut catalog, mut listings) = (Catalog::default(), BTreeMap::new());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("catalog");
    for step in 1..=1500 {
        let listing = random_listing(&mut random);
        if random.random_bool(0.25) {
            catalog.remove(&listing.id);
            listings.remove(&listing.id);
        } else {
            catalog.insert(Profile::of(&listing), HealthStatus::Up);
            listings.insert(listing.id.clone(), listing);
        }
        if step % 600 == 0 {
            Snapshot::of(&catalog).write(&path, "test").unwrap();
            catalog = Snapshot::read(&path, "test", 0).unwrap();
        }
        if step % 150 == 0 {
            assert_agrees(&catalog, &listings);
        }
    }
}

#[test]
fn remembered_counts_do_not_outlive_a_change() {
    let tagged = |number: usize, tag: &str| {
        let mut listing: Listing = Listing { id: format!("agent-{number}"), ..Listing::default() };
        listing.card.skills.push(Skill { tags: vec![tag.to_owned()], ..Skill::default() });
        Profile::of(&listing)
    };
    let counts = |catalog: &Catalog, filter: Filter| -> Vec<usize> {
        catalog.agent_facets(&catalog.live)[&filter].iter().map(|it| it.count).collect()
    };
    let mut catalog = Catalog::default();
    (0..2500).for_each(|number| catalog.insert(tagged(number, "maps"), HealthStatus::Up));
    assert_eq!(counts(&catalog, Filter::Tag), [2500]);

    catalog.set_health(0, HealthStatus::Down);
    assert_eq!(counts(&catalog, Filter::Health), [2499, 1]);
    // The new entry takes the old one's slot, so the set of matches is the same.
    catalog.insert(tagged(7, "trains"), HealthStatus::Up);
    assert_eq!(counts(&catalog, Filter::Tag), [2499, 1]);
}
