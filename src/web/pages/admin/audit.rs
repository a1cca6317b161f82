//! The audit log, with each entry as a sentence.

use std::net::IpAddr;

use actix_web::get;
use actix_web::web::Data;
use askama::Template;

use super::frame::AdminNav;
use crate::model::{Action, AuditEvent, AuditFilter, host_of, quoted};
use crate::registry::{Moderation, ROWS_PER_PAGE};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::form::given;
use crate::web::pages::words;

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    shell: Shell,
    nav: AdminNav,
    filter: AuditFilter,
    entries: Vec<(Sentence, AuditEvent)>,
    /// The address of the older entries, if there may be any.
    older: Option<String>,
}

/// Shows a page of the audit log.
#[get("/admin/audit")]
pub async fn audit_log(context: PageContext, moderation: Data<Moderation>) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, "/admin/audit").await?;
    let (agent, by) = (context.parameter("agent"), context.parameter("by"));
    let filter = match given(&agent) {
        Some(id) => AuditFilter::Subject(id.to_owned()),
        None if by == "operators" => AuditFilter::Operators,
        None => AuditFilter::All,
    };
    let events = moderation
        .audit_log(&context.principal, &filter, context.parameter("cursor").parse().ok())
        .await?;
    let older = events.get(ROWS_PER_PAGE as usize - 1).map(|last| {
        let pairs = [("agent", agent), ("by", by), ("cursor", last.number.to_string())];
        format!("/admin/audit?{}", serde_urlencoded::to_string(pairs).expect("plain text"))
    });
    let entries = events.into_iter().map(|event| (Sentence::of(&event), event)).collect();
    Ok(show(&AuditPage { shell, nav, filter, entries, older }))
}

/// What an entry acted on.
#[derive(Clone, Copy)]
enum Object {
    Listing,
    Origin,
    Domain,
    Source,
    Key,
    /// Something that has no page, or no longer has one.
    Gone,
}

/// An entry in words: the actor, the verb, the object with its link, and the rest.
struct Sentence {
    actor: String,
    verb: String,
    object: String,
    link: Option<String>,
    rest: &'static str,
}

impl Sentence {
    fn of(AuditEvent { actor, action, subject, details, .. }: &AuditEvent) -> Self {
        // A later release may have logged an action that this one does not know.
        let (verb, object, rest) =
            action.parse().map_or((action.as_str(), Object::Gone, ""), wording);
        let link = match object {
            _ if details.agent_id.is_some() => {
                details.agent_id.as_ref().map(|id| format!("/agents/{id}"))
            }
            Object::Listing => Some(format!("/agents/{subject}")),
            Object::Origin => subject.parse().ok().map(|url| words::domain_path(host_of(&url))),
            Object::Domain => Some("/admin/blocks".to_owned()),
            Object::Source => Some("/admin/sources".to_owned()),
            Object::Key => Some("/admin/keys".to_owned()),
            Object::Gone => None,
        };
        let mut actor = actor_in_words(actor);
        if let Some(first) = actor.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        let object = details.name.as_ref().unwrap_or(subject).clone();
        Self { actor, verb: verb.to_owned(), object, link, rest }
    }
}

/// Returns the words before and after the object of an action.
fn wording<'a>(action: Action) -> (&'a str, Object, &'static str) {
    use Object::{Domain, Gone, Key, Listing, Origin, Source};
    match action {
        Action::Register => ("published", Listing, ""),
        Action::Discover => ("found", Listing, " in a manifest or a source"),
        Action::Approve => ("approved", Listing, ""),
        Action::Hide => ("hid", Listing, ""),
        Action::Restore => ("restored", Listing, ""),
        Action::Block => ("blocked", Domain, ""),
        Action::Unblock => ("lifted the block on", Domain, ""),
        Action::CloseReport => ("closed a report about", Gone, ""),
        Action::AddSource => ("added the source", Source, ""),
        Action::CrawlSource => ("asked for a crawl of the source", Source, ""),
        Action::RemoveSource => ("removed the source", Gone, ""),
        Action::CreateKey => ("made the key", Key, ""),
        Action::RevokeKey => ("revoked the key", Gone, ""),
        Action::ClearText => ("cleared the flagged text of", Listing, ""),
        Action::MarkDistinct => ("marked", Listing, " as neither a copy nor a namesake"),
        Action::MarkOfficial => ("marked", Listing, " as official"),
        Action::UnmarkOfficial => ("removed the official mark of", Listing, ""),
        Action::Claim => ("proved control of", Origin, ""),
        Action::SuspendToken => {
            ("suspended the owner token of", Origin, ", whose proof was missing")
        }
        Action::ReviveToken => ("revived the owner token of", Origin, ", whose proof was back"),
        Action::PinKeys => ("pinned keys for", Listing, ""),
        Action::UnpinKeys => ("removed the pinned keys of", Listing, ""),
        Action::RequestPins => ("asked to change the pinned keys of", Listing, ""),
        Action::Delist => ("delisted", Listing, ""),
        Action::Relist => ("relisted", Listing, ""),
        Action::Move => ("moved", Listing, " to another address"),
        Action::FollowRedirect => ("followed a redirect of", Listing, " to another address"),
        Action::Merge => ("merged", Gone, " into an older listing of the same agent"),
        Action::Place => ("changed the team, visibility or labels of", Listing, ""),
        Action::Deprecate => ("deprecated", Listing, ""),
        Action::Undeprecate => ("took back the deprecation of", Listing, ""),
    }
}

/// Turns the name under which the log knows an actor into words for the middle of a sentence.
pub(super) fn actor_in_words(actor: &str) -> String {
    let key_name = || actor.strip_prefix("key ")?.split_once(" (")?.1.strip_suffix(')');
    match key_name() {
        Some(name) => format!("the key {}", quoted(name)),
        None if actor.parse::<IpAddr>().is_ok() => format!("a visitor at {actor}"),
        None => format!("the {actor}"),
    }
}
