//! What the reader of a card is told beside the document.

use url::Url;

use crate::model::format::Json;

/// What the reader needs to know beside the document.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    /// What relative URLs resolve against.
    pub card_url: Option<&'s Url>,
    /// Whether the network policy lets a card offer this endpoint.
    pub admits_endpoint: &'s dyn Fn(&Url) -> bool,
    /// What a valid signature covers. The normalised card is read from this alone, except for
    /// authentication, which most signers cannot sign in full, and endpoints if it has none.
    pub covered: Option<&'s Json<'s>>,
}

impl Surroundings<'_> {
    /// The surroundings of a publisher's own file, whose endpoints are theirs to choose.
    pub const ANYWHERE: Self = Self { card_url: None, admits_endpoint: &|_| true, covered: None };
}
