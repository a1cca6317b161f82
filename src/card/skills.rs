//! The card's skills, in whatever form they were served, and media types.

use foldhash::{HashMap, HashSet};

use super::capabilities::is_flag;
use super::findings::{Findings, quoted};
use super::node::{Node, item_place, label};
use super::recognise::MAX_SKILLS;
use super::security::Security;
use crate::model::Skill;
use crate::model::format::{Json, Pointer};

/// For each list of tags, examples or modes.
const MAX_ENTRIES: usize = 100;
const EXAMPLE_MEMBERS: [&str; 8] =
    ["input", "prompt", "query", "text", "request", "example", "description", "name"];

/// Reads the card's skills, and gives each an id of its own.
pub fn read(card: Node, security: &Security, findings: &mut Findings) -> Vec<Skill> {
    let mut list = SkillList::default();
    let skills = card.get("skills");
    let place = skills.place(&Pointer::Root);
    if skills.served.is_object() && skills.first_of(&["id", "name"]).text().is_empty() {
        for entry in skills.members().filter(|entry| entry.is_trusted()) {
            list.add(entry, entry.name, &entry.place(&place), security, findings);
        }
    } else {
        for (index, item) in skills.items() {
            list.add(item, "", &item_place(&place, index), security, findings);
        }
    }

    // Some publishers describe what the agent does under `capabilities`.
    let capabilities = card.get("capabilities");
    let place = capabilities.place(&Pointer::Root);
    let known: HashSet<_> =
        list.skills.iter().flat_map(|skill| [skill.id.clone(), skill.name.clone()]).collect();
    for (index, item) in capabilities.items().filter(|(index, _)| index.is_some()) {
        let name = item.text_or_member(&["id", "name"]);
        if !is_flag(name) && !known.contains(name) {
            list.add(item, "", &item_place(&place, index), security, findings);
        }
    }
    if list.skills.is_empty() {
        for entry in capabilities.members().filter(|one| one.get("description").is_trusted()) {
            list.add(entry, entry.name, &entry.place(&place), security, findings);
        }
    }
    if list.skills.is_empty() {
        let message = "The card has no skills, so only its name and description can be searched. \
            Add a skill for each thing the agent does.";
        findings.warn("card-without-skills", &Pointer::Root, message);
    }
    list.skills
}

#[derive(Default)]
struct SkillList {
    skills: Vec<Skill>,
    /// Each id in use, with the last number given to a repeat of it.
    ids: HashMap<String, usize>,
}

impl SkillList {
    /// `key` is the skill's name in an object of skills, whose values may be bare descriptions.
    fn add(
        &mut self,
        node: Node,
        key: &str,
        at: &Pointer,
        security: &Security,
        findings: &mut Findings,
    ) {
        let (bare_name, bare_description) =
            if key.is_empty() { (node.text(), "") } else { (key, node.text()) };
        let id = or(node.first_of(&["id", "skillId"]).text(), key);
        let name = or(node.first_of(&["name", "title"]).text(), or(id, bare_name));
        let description = or(node.first_of(&["description", "summary"]).text(), bare_description);
        if or(name, description).is_empty() {
            return;
        }
        if self.skills.len() == MAX_SKILLS {
            return findings.warn("too-many-skills", at, "This is past the limit of 1,000 skills.");
        }
        let name = label(or(name, description));
        let skill = Skill {
            id: self.unique(label(or(id, &name)), at, findings),
            name,
            description: description.to_owned(),
            tags: tags(node.get("tags"), at, findings),
            examples: examples(node.get("examples"), at, findings),
            input_modes: modes(node.get("inputModes"), at, findings),
            output_modes: modes(node.get("outputModes"), at, findings),
            security_requirements: security.requirements_of(node, at, findings),
        };
        if skill.tags.is_empty() && node.served.is_object() {
            let message = "The skill has no tags. Add `tags`, a few keywords to find it by.";
            findings.warn("skill-without-tags", at, message);
        }
        self.skills.push(skill);
    }

    fn unique(&mut self, id: String, place: &Pointer, findings: &mut Findings) -> String {
        let mut unique = id.clone();
        while self.ids.contains_key(&unique) {
            let repeats = self.ids.entry(id.clone()).or_default();
            *repeats += 1;
            unique = format!("{id}-{repeats}");
        }
        if unique != id {
            let message =
                format_args!("Another skill has the id {}. Give each its own.", quoted(&id));
            findings.warn("duplicate-skill-id", place, message);
        }
        self.ids.insert(unique.clone(), 1);
        unique
    }
}

fn or<'t>(text: &'t str, fallback: &'t str) -> &'t str {
    if text.is_empty() { fallback } else { text }
}

fn tags(tags: Node, skill: &Pointer, findings: &mut Findings) -> Vec<String> {
    let is_one_string = matches!(tags.served, Json::String(_));
    let words = tags.texts().flat_map(|text| text.split(move |one| is_one_string && one == ','));
    limited(words.map(|word| label(word.trim())), &tags.place(skill), findings)
}

fn examples(examples: Node, skill: &Pointer, findings: &mut Findings) -> Vec<String> {
    let texts = examples.items().map(|(_, one)| one.text_or_member(&EXAMPLE_MEMBERS).to_owned());
    limited(texts, &examples.place(skill), findings)
}

/// Reads a list of input or output modes as media types.
pub fn modes(modes: Node, parent: &Pointer, findings: &mut Findings) -> Vec<String> {
    let place = modes.place(parent);
    let mut first_word = None;
    let types = modes.items().map(|(index, item)| {
        let mode = item.text_or_member(&["mimeType", "mediaType", "type"]);
        if mode.is_empty() || mode.contains('/') {
            return label(mode);
        }
        first_word.get_or_insert((index, mode));
        label(media_type(&mode.to_ascii_lowercase()).unwrap_or(mode))
    });
    let types = limited(types, &place, findings);
    if let Some((index, word)) = first_word {
        let instead = media_type(&word.to_ascii_lowercase()).unwrap_or("text/plain");
        let message =
            format_args!("{} is no media type. Write one, such as `{instead}`.", quoted(word));
        findings.inform("mode-not-a-media-type", &item_place(&place, index), message);
    }
    types
}

fn media_type(word: &str) -> Option<&'static str> {
    Some(match word {
        "text" | "plain" | "string" => "text/plain",
        "json" | "data" => "application/json",
        "markdown" => "text/markdown",
        "html" => "text/html",
        "pdf" => "application/pdf",
        "file" => "application/octet-stream",
        "image" => "image/*",
        "audio" => "audio/*",
        "video" => "video/*",
        _ => return None,
    })
}

/// The distinct entries that are not empty, up to the limit.
fn limited(
    entries: impl Iterator<Item = String>,
    place: &Pointer,
    findings: &mut Findings,
) -> Vec<String> {
    let mut kept = Vec::new();
    for (count, entry) in entries.filter(|entry| !entry.is_empty()).enumerate() {
        if count == MAX_ENTRIES {
            let message = format_args!("Entries past the limit of {MAX_ENTRIES} are left out.");
            findings.warn("too-many-entries", place, message);
            break;
        }
        if !kept.contains(&entry) {
            kept.push(entry);
        }
    }
    kept
}
