//! Which versions' schemas a card meets, in one walk over the table of members.
//!
//! The 0.x rules are those of the official JSON schemas. The 1.0 rules are protobuf's: either
//! spelling of a name counts, `null` means absent, and a required text or list must not be empty.

use std::fmt::Display;

use super::findings::{Findings, quoted};
use super::node::{Node, folded};
use crate::model::SchemaVerdict;
use crate::model::format::members::{
    ALL, CARD, Member, NONE, Record, SCHEME_KINDS, Shape, V0_3, V0_X, V1_0, VERSION_NAMES,
    Versions, WRAPPED_SCHEME, is_snake_case_of, wrapper_for_type,
};
use crate::model::format::{Json, Pointer};

/// Checks a card against the schema of each version. Findings are given against one version: the
/// one declared, or else the one the card resembles.
pub fn check(card: &Json, findings: &mut Findings) -> SchemaVerdict {
    let node = Node::new(card, card);
    let (own, interfaces) = (node.get("protocolVersion"), node.get("supportedInterfaces"));
    let of_interfaces = interfaces.items().map(|(_, one)| one.get("protocolVersion").text());
    let declared = match own.text() {
        "" => of_interfaces.max_by_key(|text| major_minor(text)).unwrap_or_default(),
        text => text,
    };
    // An interface's version is that of its endpoint; the list itself exists only in 1.0.
    let resembled = if interfaces.exists() { V1_0 } else { V0_3 };
    let target = version_named(own.text()).unwrap_or(resembled);

    let mut walk = Walk { met: ALL, target, findings };
    walk.value(card, CARD, ALL, &Pointer::Root);
    let met = walk.met;
    let place = if own.exists() { own } else { interfaces }.place(&Pointer::Root);
    match version_named(declared) {
        _ if declared.is_empty() => {}
        Some(version) if met.has(version | target) => {}
        Some(_) => findings.warn(
            "declared-version-not-met",
            &place,
            format_args!(
                "The card declares A2A {} but does not meet the {} schema. Fix the other \
                 findings, or declare a version that it meets.",
                quoted(declared),
                target.names().collect::<String>(),
            ),
        ),
        None => findings.warn(
            "unknown-version",
            &place,
            format_args!(
                "{} is no known version of A2A. Write `1.0` or `0.3.0`.",
                quoted(declared)
            ),
        ),
    }
    SchemaVerdict {
        declared: Some(super::node::label(declared)).filter(|text| !text.is_empty()),
        conforms_to: met.names().map(str::to_owned).collect(),
    }
}

/// Reads `0.3.0`, `v1` or `1.0-rc1` as a major and minor version.
pub fn major_minor(text: &str) -> Option<(u8, u8)> {
    let mut parts = text.trim_start_matches(['v', 'V']).split(['.', '-']);
    Some((parts.next()?.parse().ok()?, parts.next().map_or(Some(0), |minor| minor.parse().ok())?))
}

fn version_named(text: &str) -> Option<Versions> {
    match major_minor(text)? {
        (0, minor @ 1..=3) => Some(VERSION_NAMES[usize::from(minor) - 1].0),
        (1, _) => Some(V1_0),
        _ => None,
    }
}

struct Walk<'f> {
    met: Versions,
    target: Versions,
    findings: &'f mut Findings,
}

impl Walk<'_> {
    /// Notes a fault under `versions`, and says whether it is one to report.
    fn fails(&mut self, versions: Versions) -> bool {
        self.met = self.met.without(versions);
        versions.has(self.target)
    }

    fn fault(&mut self, versions: Versions, code: &str, place: &Pointer, message: impl Display) {
        if self.fails(versions) {
            self.findings.warn(code, place, message);
        }
    }

    fn value(&mut self, value: &Json, shape: Shape, versions: Versions, place: &Pointer) {
        match (shape, value) {
            _ if versions == NONE => {}
            (Shape::Text, Json::String(_))
            | (Shape::Flag, Json::Bool(_))
            | (Shape::Free, Json::Object(_)) => {}
            (Shape::Word(words), Json::String(word)) if words.contains(&&**word) => {}
            (Shape::Word(words), _) => {
                let message = format_args!("Write one of: {}.", words.join(", "));
                self.fault(versions, "wrong-value", place, message);
            }
            (Shape::List(inner), Json::Array(elements)) => {
                for (index, element) in elements.iter().enumerate() {
                    self.value(element, *inner, versions, &place.element(index));
                }
            }
            (Shape::Map(inner), Json::Object(entries)) => {
                for (name, entry) in entries {
                    self.value(entry, *inner, versions, &place.member(name));
                }
            }
            (Shape::Object(record), Json::Object(_)) => self.record(value, record, versions, place),
            (Shape::Scheme, Json::Object(_)) => self.scheme(value, versions, place),
            _ => {
                let (found, needed) = (value.type_name(), description(shape));
                let or = if value.is_null() { ", or leave it out" } else { "" };
                let message = format_args!("This is {found}. Make it {needed}{or}.");
                self.fault(versions, "wrong-type", place, message);
            }
        }
    }

    fn scheme(&mut self, scheme: &Json, versions: Versions, place: &Pointer) {
        self.value(scheme, WRAPPED_SCHEME, versions & V1_0, place);
        let wrapper = wrapper_for_type(scheme);
        let typed = wrapper.map_or(NONE, |wrapper| wrapper.known & versions & V0_X);
        if let Some(wrapper) = wrapper {
            self.value(scheme, wrapper.shape, typed, place);
        }
        if self.fails((versions & V0_X).without(typed)) {
            let kinds = SCHEME_KINDS.iter().filter(|kind| kind.wrapper.known.has(self.target));
            let types = kinds.map(|kind| kind.type_name).collect::<Vec<_>>().join(", ");
            let message = format_args!("Before A2A 1.0 a scheme needs a `type`, one of: {types}.");
            self.findings.warn("unknown-scheme-type", place, message);
        }
    }

    fn record(&mut self, object: &Json, record: &Record, versions: Versions, place: &Pointer) {
        let mut chosen = 0;
        for member in record.members.iter().filter(|member| member.known.has(versions)) {
            let supplied = self.member(object, member, member.known & versions, place);
            chosen += usize::from(supplied.has(V1_0));
            if self.fails((member.required & member.known & versions).without(supplied)) {
                self.report_missing(object, record, member, place);
            }
        }
        if record.one_of && chosen > 1 {
            let message =
                "A2A 1.0 allows only one of these members. Give each a scheme of its own.";
            self.fault(V1_0, "several-alternatives", place, message);
        }
    }

    /// Checks a member under both spellings, and returns the versions for which it is there.
    fn member(
        &mut self,
        object: &Json,
        member: &Member,
        known: Versions,
        at: &Pointer,
    ) -> Versions {
        let mut supplied = NONE;
        for (name, value) in object.members() {
            let versions = match name == member.name {
                true => known,
                false if is_snake_case_of(name, member.name) => {
                    self.report_snake_case(object, member, value, &at.member(name));
                    known & V1_0
                }
                false => continue,
            };
            let is_message = matches!(member.shape, Shape::Object(_)) && value.is_object();
            let counts_in = if value.is_empty() && !is_message { V0_X } else { ALL };
            supplied = supplied | (versions & counts_in);
            let checked = if value.is_null() { versions & V0_X } else { versions };
            self.value(value, member.shape, checked, &at.member(name));
        }
        supplied
    }

    fn report_snake_case(&mut self, object: &Json, member: &Member, value: &Json, place: &Pointer) {
        let name = member.name;
        match object.get(name) {
            Some(twin) if twin != value => self.findings.warn(
                "contradicting-copy",
                place,
                format_args!("This differs from `{name}`, and clients may read either. Remove it."),
            ),
            _ => self.findings.warn(
                "snake-case",
                place,
                format_args!("Most clients ignore this spelling. Write `{name}`."),
            ),
        }
    }

    fn report_missing(&mut self, object: &Json, record: &Record, member: &Member, at: &Pointer) {
        let (name, noun) = (member.name, record.noun);
        let is_near =
            |other: &str| other != name && other.len() < 64 && folded(other) == folded(name);
        match object.members().iter().find(|(other, _)| is_near(other)) {
            Some((other, _)) if is_snake_case_of(other, name) && self.target != V1_0 => {}
            Some((other, _)) if !is_snake_case_of(other, name) => {
                report_misspelling(other, name, at, self.findings);
            }
            _ => {
                let version: String = self.target.names().collect();
                let filled = if self.target == V1_0 { " that is not empty" } else { "" };
                let needed = description(member.shape);
                let message = format_args!(
                    "A2A {version} requires `{name}` in the {noun}. Add {needed}{filled}."
                );
                self.findings.warn(&format!("{noun}-without-{}", kebab_case(name)), at, message);
            }
        }
    }
}

/// Adds a finding for a member that was served under another spelling of its name.
pub fn report_misspelling(served: &str, name: &str, parent: &Pointer, findings: &mut Findings) {
    let message = format_args!("Clients do not read {}. Rename it to `{name}`.", quoted(served));
    findings.warn("misspelled-member", &parent.member(served), message);
}

fn description(shape: Shape) -> &'static str {
    match shape {
        Shape::Text | Shape::Word(_) => "a string",
        Shape::Flag => "true or false",
        Shape::List(Shape::Text) => "an array of strings",
        Shape::List(_) => "an array of objects",
        Shape::Map(_) => "an object keyed by name",
        Shape::Free | Shape::Object(_) | Shape::Scheme => "an object",
    }
}

fn kebab_case(name: &str) -> String {
    let letters = name.chars().flat_map(|letter| {
        letter.is_ascii_uppercase().then_some('-').into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}
