//! What keeps copies, and one site's many agents, from crowding others out of a ranking.

use super::tables::Corpus;
use crate::index::slots::{Slot, Slots};

/// The most that a copy scores, as a share of its original's score.
const COPY_SHARE: f32 = 0.6;
/// What is left of a copy's score where its original does not match, as with stuffed words.
const ADDED_WORDS_SHARE: f32 = 0.25;

/// An agent with more skills than this is a large one.
pub const MANY_SKILLS: usize = 32;

impl Corpus {
    /// Returns a test that passes every ordinary agent, and large ones until they have so many skills
    /// together. It keeps a crowd of large cards from making a search slow.
    pub fn within_skills(&self, mut room: usize) -> impl FnMut(Slot) -> bool {
        move |slot| {
            let skills = self.skill_count(slot);
            skills <= MANY_SKILLS || room.checked_sub(skills).map(|left| room = left).is_some()
        }
    }

    /// Lowers the score of each matching copy whose original is admitted too. `spared` keep their scores
    /// where the original does not match.
    pub fn demote_copies(
        &self,
        admitted: &Slots,
        matches: &Slots,
        spared: &Slots,
        scores: &mut [f32],
    ) {
        for copy in self.copies.copies.iter().filter(|&slot| matches.contains(slot)) {
            let Some(original) = self.original_of(copy).find(|&slot| admitted.contains(slot))
            else {
                continue;
            };
            let own = scores[copy as usize];
            scores[copy as usize] = match matches.contains(original) {
                true => own.min(scores[original as usize] * COPY_SHARE),
                false if spared.contains(copy) => own,
                false => own * ADDED_WORDS_SHARE,
            };
        }
    }

    /// Returns the admitted agents of every other site, if one site has over half of a full shortlist.
    pub fn crowded_out(&self, shortlist: &[Slot], length: usize, among: &Slots) -> Option<Slots> {
        let mut sites: Vec<u32> = shortlist.iter().map(|&slot| self.site(slot)).collect();
        sites.sort_unstable();
        let crowd = sites.chunk_by(|a, b| a == b).find(|same| same.len() > length / 2)?[0];
        Some(among.iter().filter(|&slot| self.site(slot) != crowd).collect())
    }
}
