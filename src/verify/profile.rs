//! The seven ways in which signers turn a card into the signed bytes.

use super::coverage;
use super::projection::{Projection, add_required, prune};
use crate::model::format::members::{CARD, V0_3, V1_0, wrapper_for_type};
use crate::model::format::{Json, Style, canonical_bytes};
use crate::model::word_enum;

word_enum! {
    /// A way of turning a card into the bytes that are signed. Where several match equally well,
    /// the first is reported.
    pub enum Profile {
        /// RFC 8785 of the card as served.
        Served,
        /// Section 8.4.1 of A2A 1.0, to the letter.
        Spec,
        /// Python from 1.1.4, and JS from 1.0.1.
        Sdk1,
        /// Python 1.0 to 1.1.3.
        Sdk1Ascii,
        /// Python 0.3.
        Sdk03,
        /// JS from 1.0.1, given its own typed card.
        JsTyped,
        /// The JS prereleases of 1.0.
        JsPre,
    }
}

/// Python 0.3 does not sign a member that holds one of these.
const SDK03_DEFAULTS: [(&str, &str); 2] =
    [("preferredTransport", "JSONRPC"), ("protocolVersion", "0.3.0")];

impl Profile {
    /// Returns the part of a card that this profile signs, with every value in its served place.
    pub fn covered<'a>(self, card: &Json<'a>) -> Json<'a> {
        let stand_ins = self == Self::JsTyped;
        let mut covered = match self {
            Self::Served | Self::JsPre => card.clone(),
            Self::Sdk03 => Projection { version: V0_3, stand_ins }.apply(card, CARD),
            _ => Projection { version: V1_0, stand_ins }.apply(card, CARD),
        };
        covered.remove("signatures");
        match self {
            Self::JsTyped => drop(covered.remove("securitySchemes")),
            Self::Sdk03 => drop_sdk03_defaults(&mut covered),
            _ => {}
        }
        if self.prunes() {
            prune(&mut covered);
        }
        covered
    }

    /// Returns the bytes that this profile signs.
    pub fn payload(self, card: &Json) -> Vec<u8> {
        let mut payload = self.covered(card);
        if self.prunes() {
            payload.remove_null_elements();
        }
        match self {
            Self::Spec => add_required(&mut payload, CARD),
            Self::Sdk03 => typed_schemes(&mut payload).for_each(|one| drop(one.remove("type"))),
            Self::JsTyped => translate_stand_ins(&mut payload),
            _ => {}
        }
        let style = match self {
            Self::Sdk1Ascii => Style::PythonFloats,
            Self::Sdk03 => Style::Python,
            _ => Style::Jcs,
        };
        canonical_bytes(&payload, style)
    }

    /// Returns sorted JSON pointers to the outermost served values that this profile leaves out.
    pub fn uncovered(self, card: &Json) -> Vec<String> {
        let is_implied = |name: &str, value: &Json| {
            let is_default = |text| SDK03_DEFAULTS.contains(&(name, text));
            name == "signatures" || self == Self::Sdk03 && value.as_str().is_some_and(is_default)
        };
        coverage::uncovered(card, &self.covered(card), self.prunes(), is_implied)
    }

    fn prunes(self) -> bool {
        !matches!(self, Self::Served | Self::Spec)
    }
}

fn drop_sdk03_defaults(card: &mut Json) {
    for (name, default) in SDK03_DEFAULTS {
        if card.get(name).and_then(Json::as_str) == Some(default) {
            card.remove(name);
        }
    }
    // `type` is never signed, but any signed member except `description` fits one type only.
    for scheme in typed_schemes(card) {
        prune(scheme);
        if scheme.members().iter().all(|(name, _)| name == "type" || name == "description") {
            scheme.remove("type");
        }
    }
}

fn typed_schemes<'c, 'a>(card: &'c mut Json<'a>) -> impl Iterator<Item = &'c mut Json<'a>> {
    let schemes = card.get_mut("securitySchemes").filter(|schemes| schemes.is_object());
    let schemes = schemes.into_iter().flat_map(Json::children_mut);
    schemes.filter(|scheme| wrapper_for_type(scheme).is_some())
}

fn translate_stand_ins(card: &mut Json) {
    if let Some(flag) = card.remove("supportsAuthenticatedExtendedCard") {
        match card.get_mut("capabilities") {
            Some(capabilities) => capabilities.append("extendedAgentCard", flag),
            None => card.append("capabilities", wrapped("extendedAgentCard", flag)),
        }
    }
    translate_security(card);
    if let Some(Json::Array(skills)) = card.get_mut("skills") {
        skills.iter_mut().for_each(translate_security);
    }
}

/// Turns `security: [{"n": ["s"]}]` into `securityRequirements: [{"schemes": {"n": {"list": ["s"]}}}]`.
fn translate_security(holder: &mut Json) {
    fn wrap_in_place<'a>(name: &'a str, value: &mut Json<'a>) {
        *value = wrapped(name, std::mem::replace(value, Json::Null));
    }
    let Some(mut security) = holder.remove("security") else { return };
    for requirement in security.children_mut() {
        requirement.children_mut().for_each(|scopes| wrap_in_place("list", scopes));
        wrap_in_place("schemes", requirement);
    }
    holder.append("securityRequirements", security);
}

fn wrapped<'a>(name: &'a str, value: Json<'a>) -> Json<'a> {
    Json::Object(vec![(name.into(), value)])
}
