//! The small picture that tells one agent from another.

use std::fmt::{self, Write};

use askama::filters::HtmlSafe;

/// A pattern of punched holes, drawn from an id. It stands in for the card's icon, which would be
/// a request to a stranger's server.
pub struct Identicon(u64);

impl Identicon {
    /// Makes the pattern of an id.
    pub fn of(id: &str) -> Self {
        // FNV-1a, whose value is the same in every release.
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(id.bytes().fold(0xcbf2_9ce4_8422_2325, mix) >> 20)
    }
}

impl HtmlSafe for Identicon {}

impl fmt::Display for Identicon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut holes = String::from("M3 3h0");
        for cell in (0..15).filter(|cell| self.0 >> cell & 1 == 1) {
            let (column, row) = (cell % 3 + 1, cell / 3 + 1);
            write!(holes, "M{column} {row}h0M{} {row}h0", 6 - column)?;
        }
        let hue = (self.0 >> 15) % 8;
        write!(
            f,
            r#"<svg class="identicon hue-{hue}" viewBox="-.5 -.5 7 7" aria-hidden="true"><path d="{holes}"/></svg>"#
        )
    }
}
