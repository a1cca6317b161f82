//! Which served values a signature leaves out.

use crate::model::format::{Json, Pointer};

/// The most pointer text for one top-level member, beyond which all of it is reported as uncovered.
/// A long name above many dropped values would otherwise be repeated for each.
const POINTER_BYTES_PER_MEMBER: usize = 128 << 10;
/// The same for all members together, as a card can have hundreds of such members.
const POINTER_BYTES_PER_CARD: usize = 4 * POINTER_BYTES_PER_MEMBER;

/// Compares a card with the part that is signed. `is_implied` names the top-level members whose
/// absence from the payload says as much as their presence.
pub fn uncovered(
    card: &Json,
    covered: &Json,
    pruned: bool,
    is_implied: impl Fn(&str, &Json) -> bool,
) -> Vec<String> {
    let (mut pointers, mut room) = (Vec::new(), POINTER_BYTES_PER_CARD);
    for (name, served, kept) in card.members_paired_with(covered) {
        if is_implied(name, served) {
            continue;
        }
        let place = Pointer::Root.member(name);
        let mut walk = CoverageWalk {
            pointers: Vec::new(),
            bytes: 0,
            max_bytes: room.min(POINTER_BYTES_PER_MEMBER),
            pruned,
        };
        match walk.compare(served, kept, &place) {
            Some(()) => pointers.append(&mut walk.pointers),
            None => pointers.push(place.to_string()),
        }
        room = room.saturating_sub(walk.bytes);
    }
    pointers.sort_unstable();
    pointers
}

struct CoverageWalk {
    pointers: Vec<String>,
    bytes: usize,
    max_bytes: usize,
    /// A `null` element on the signed side is then a hole, not a signed value.
    pruned: bool,
}

impl CoverageWalk {
    /// Gives up, with `None`, once the pointers outgrow their limit.
    fn compare(&mut self, served: &Json, kept: Option<&Json>, place: &Pointer) -> Option<()> {
        let Some(kept) = kept else {
            if !is_blank(served, place) {
                let pointer = place.to_string();
                self.bytes += pointer.len();
                self.pointers.push(pointer);
            }
            return (self.bytes <= self.max_bytes).then_some(());
        };
        for (name, served, kept) in served.members_paired_with(kept) {
            self.compare(served, kept, &place.member(name))?;
        }
        for (index, (element, kept)) in served.elements().iter().zip(kept.elements()).enumerate() {
            let is_hole = self.pruned && kept.is_null();
            self.compare(element, (!is_hole).then_some(kept), &place.element(index))?;
        }
        Some(())
    }
}

/// Whether leaving a value out loses nothing.
fn is_blank(value: &Json, place: &Pointer) -> bool {
    let says_nothing = match value {
        Json::Bool(false) => matches!(place.name(), Some("required" | "pkceRequired")),
        Json::Object(members) => {
            members.iter().all(|(name, value)| is_blank(value, &place.member(name)))
        }
        _ => value.is_empty(),
    };
    says_nothing && !presence_is_information(place)
}

fn presence_is_information(place: &Pointer) -> bool {
    let Pointer::Member(parent, name) = place else { return true };
    let is_entry = match parent {
        Pointer::Element(list, _) => list.name() == Some("security"),
        _ => matches!(parent.name(), Some("securitySchemes" | "schemes" | "scopes" | "flows")),
    };
    is_entry || name.ends_with("SecurityScheme") || is_within_params(parent)
}

fn is_within_params(place: &Pointer) -> bool {
    match place {
        Pointer::Root => false,
        Pointer::Member(_, "params") => true,
        Pointer::Member(parent, _) | Pointer::Element(parent, _) => is_within_params(parent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pointers_of_many_long_names_stay_near_the_size_of_the_card() {
        let card = |inner: Vec<_>| {
            let member = |number| (format!("{number:01000}").into(), Json::Object(inner.clone()));
            Json::Object((0..500).map(member).collect())
        };
        let dropped = (0..100).map(|number| (number.to_string().into(), Json::Bool(true)));
        let pointers = uncovered(&card(dropped.collect()), &card(Vec::new()), false, |_, _| false);
        assert!(pointers.concat().len() < POINTER_BYTES_PER_CARD + 500 * 1001);
        assert!(pointers.contains(&format!("/{:01000}", 499)));
    }
}
