//! Whatever is added and removed, the corpus agrees with a plain list of the same listings.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{AnalysedDocument, Corpus, SkillSet, Snapshot};
use crate::model::search::{Filter, Filters, SearchDocument, SkillDocument, Sort};
use crate::model::{HealthStatus, Visibility};

fn random_listing(random: &mut StdRng) -> SearchDocument {
    let mut listing = SearchDocument {
        id: format!("agent-{}", random.random_range(0..400)),
        // Some names differ only past the part that orders them.
        name: format!(
            "{}{}",
            "n".repeat(random.random_range(198..201)),
            random.random_range(0..90)
        ),
        created_at: random.random_range(0..50),
        ..SearchDocument::default()
    };
    // Squaring makes some tags common and others rare.
    let tags =
        (0..3).map(|_| format!("tag{}", random.random_range(0..90u32).pow(2) / 90)).collect();
    listing.skills.push(SkillDocument { tags, ..SkillDocument::default() });
    listing
}

fn assert_agrees(corpus: &Corpus, listings: &BTreeMap<String, SearchDocument>) {
    let mut by_age: Vec<&SearchDocument> = listings.values().collect();
    by_age.sort_by_key(|listing| std::cmp::Reverse(listing.created_at));
    let sorted = corpus.sorted(Sort::Newest, None).map(|slot| &*corpus.agent(slot).id);
    assert!(sorted.eq(by_age.iter().map(|listing| &*listing.id)));

    for (id, listing) in listings {
        let summary = corpus.agent(corpus.find(id).unwrap()).summary();
        assert_eq!((&summary.card().id, &summary.skill(1).tags), (id, &listing.skills[0].tags));
        let named = corpus.named(&corpus.agent(corpus.find(id).unwrap()).name_key);
        assert_eq!(named.len(), listings.values().filter(|it| it.name == listing.name).count());
    }

    let having = |tags: &[&str]| {
        let has = |it: &SearchDocument, tag: &str| it.skills[0].tags.iter().any(|own| own == tag);
        listings.values().filter(|it| tags.iter().all(|tag| has(it, tag))).count()
    };
    for tag in ["tag0", "tag1", "tag80"] {
        let mut filters = Filters::default();
        filters.add(Filter::Tag, tag).unwrap();
        let admitted = corpus.admit(&Visibility::Public, &filters);
        let matches = &admitted.slots;
        assert_eq!(matches.count(), having(&[tag]));
        assert_eq!(corpus.vocabulary(&Visibility::Public).uses_of(tag) as usize, having(&[tag]));
        for counted in &corpus.agent_facets(matches, &admitted)[&Filter::Tag] {
            assert_eq!(counted.count, having(&[tag, &counted.value]));
        }
    }
}

#[test]
fn orders_filters_and_facets_stay_true_through_changes_and_a_snapshot() {
    let mut random = StdRng::seed_from_u64(1);
    let (mut corpus, mut listings) = (Corpus::default(), BTreeMap::new());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("catalog");
    for step in 1..=1500 {
        let listing = random_listing(&mut random);
        if random.random_bool(0.25) {
            corpus.remove(&listing.id);
            listings.remove(&listing.id);
        } else {
            corpus.insert(AnalysedDocument::of(&listing));
            listings.insert(listing.id.clone(), listing);
        }
        if step % 200 == 0 {
            Snapshot::of(&corpus).write(&path, "test").unwrap();
        }
        if step % 600 == 0 {
            corpus = Snapshot::read(&path, "test", 0).unwrap().0;
        }
        if step % 150 == 0 {
            assert_agrees(&corpus, &listings);
        }
    }
}

#[test]
fn remembered_counts_do_not_outlive_a_change() {
    let tagged = |number: usize, tag: &str| {
        let mut listing =
            SearchDocument { id: format!("agent-{number}"), ..SearchDocument::default() };
        listing
            .skills
            .push(SkillDocument { tags: vec![tag.to_owned()], ..SkillDocument::default() });
        AnalysedDocument::of(&listing)
    };
    let counts = |corpus: &Corpus, filter: Filter| -> Vec<usize> {
        corpus.agent_facets(&corpus.live, &corpus.admit(&Visibility::Public, &Filters::default()))
            [&filter]
            .iter()
            .map(|it| it.count)
            .collect()
    };
    let mut corpus = Corpus::default();
    (0..2500).for_each(|number| corpus.insert(tagged(number, "maps")));
    assert_eq!(counts(&corpus, Filter::Tag), [2500]);

    corpus.set_health(0, HealthStatus::Down);
    assert_eq!(counts(&corpus, Filter::Health), [2499, 1]);
    // The new agent takes the old one's slot, so the set of matches is the same.
    corpus.insert(tagged(7, "trains"));
    assert_eq!(counts(&corpus, Filter::Tag), [2499, 1]);
}

/// Makes a listing with up to three blocks of skills, some of which name media types of their own.
fn listing_of_many_skills(random: &mut StdRng) -> SearchDocument {
    let mut some = |all: &[&str]| -> Vec<String> {
        all.iter().filter(|_| random.random_bool(0.3)).map(|&it| it.to_owned()).collect()
    };
    let (tags, modes) = (["maps", "trains", "hotels"], ["image/png", "image/*", "text/plain"]);
    let input_modes = some(&modes);
    let skill =
        |_| SkillDocument { tags: some(&tags), input_modes: some(&modes), ..<_>::default() };
    let mut skills = Vec::from_iter((0..40).map(skill));
    skills.truncate(random.random_range(0..=40));
    let (id, host) =
        (random.random_range(0..30).to_string(), random.random_range(0..3).to_string());
    SearchDocument { id, host, input_modes, skills, ..<_>::default() }
}

#[test]
fn sets_of_skills_agree_with_each_agent_through_changes() {
    let (mut random, mut corpus) = (StdRng::seed_from_u64(1), Corpus::default());
    let admit = |corpus: &Corpus, chosen: &[(Filter, &str)]| {
        let mut filters = Filters::default();
        chosen.iter().for_each(|&(filter, value)| filters.add(filter, value).unwrap());
        corpus.admit(&Visibility::Public, &filters)
    };
    for step in 1..=300 {
        let listing = listing_of_many_skills(&mut random);
        match random.random_bool(0.25) {
            true => corpus.remove(&listing.id),
            false => corpus.insert(AnalysedDocument::of(&listing)),
        }
        if step % 30 > 0 {
            continue;
        }
        let term = corpus.terms.find("map").unwrap();
        let mut having = SkillSet::new(&corpus.skills);
        having.insert_uses(corpus.inverted.uses(term));
        assert_eq!(
            corpus.inverted.agents(term).count(),
            corpus.terms.uses()[term as usize] as usize
        );
        let tagged = admit(&corpus, &[(Filter::Tag, "maps")]);
        for slot in corpus.live.iter() {
            assert!(having.units(slot).eq(corpus.admitted_skills(&tagged, slot)));
            for postings in corpus.agent(slot).postings().by_term() {
                assert_eq!(Vec::from_iter(corpus.postings(slot, postings[0].term)), postings);
            }
        }

        let facets = corpus.skill_facets(&having, &tagged);
        for filter in [Filter::Input, Filter::Host] {
            assert_eq!(facets[&filter].len(), 3);
            for counted in &facets[&filter] {
                let admitted = admit(&corpus, &[(Filter::Tag, "maps"), (filter, &counted.value)]);
                let each =
                    admitted.slots.iter().map(|it| corpus.admitted_skills(&admitted, it).count());
                assert_eq!(counted.count, each.sum::<usize>());
                assert_eq!(
                    counted.count,
                    corpus.admitted_skill_set(&admitted, &admitted.slots).count()
                );
            }
        }
    }
}
