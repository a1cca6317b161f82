//! What comparing one listing with the rest finds, and what is kept of it.

use super::WordAges;

/// One listing, compared with all the others.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub agent: Compared,
    /// When its newest version was first seen, in milliseconds since 1970.
    pub updated_at: i64,
    pub name_hash: i64,
    /// A hash of each of its words, in order.
    pub word_hashes: Vec<u32>,
    /// The listings of other parties that have something of this one's.
    pub resemblances: Vec<Resemblance>,
}

/// One side of a comparison.
#[derive(Clone, Debug)]
pub struct Compared {
    pub id: String,
    /// A hash of all that was compared.
    pub fingerprint: i64,
    pub is_official: bool,
}

/// What the compared listing has in common with another. It does not say which came first.
#[derive(Clone, Debug)]
pub struct Resemblance {
    pub other: Compared,
    /// What the compared listing repeats of the other.
    pub taken: Repeats,
    /// What the other repeats of the compared listing.
    pub given: Repeats,
    /// A hash of each word that both have, in order.
    pub shared_words: Vec<u32>,
    pub has_same_name: bool,
}

/// What one listing repeats of another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repeats {
    pub text: bool,
    /// Its preferred endpoint is one that the other's publisher runs.
    pub endpoint: bool,
}

/// What is stored of a listing's comparisons.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seniority {
    /// That of its latest comparison. With none, it is still to be compared.
    pub fingerprint: Option<i64>,
    /// Another listing's change calls for a new comparison.
    pub is_due: bool,
    /// The fingerprint at which the operator said that it is neither a copy nor a namesake.
    pub distinct_at: Option<i64>,
    /// Its place among listings with the same text, and with the same name, in milliseconds since 1970.
    pub text_since: Option<i64>,
    pub name_since: Option<i64>,
    pub name_hash: Option<i64>,
    pub words: Option<WordAges>,
    pub copy_of: Option<String>,
    pub namesake_of: Option<String>,
}
