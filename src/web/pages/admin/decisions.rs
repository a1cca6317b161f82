//! The forms that decide about one listing or several. Each reports what became of every one.

use actix_web::post;
use actix_web::web::Data;
use futures_util::future::join_all;
use strum::EnumString;

use crate::model::{ListQuery, Listing, ListingState, Principal, quoted};
use crate::registry::{Error, Listings, Moderation, Result, Reviewed, require_admin};
use crate::web::pages::PageResult;
use crate::web::pages::context::PageContext;
use crate::web::pages::form::{Fields, Outcome, Question};
use crate::web::pages::notices::{state_sentence, with_state};
use crate::web::pages::words::{self, Tone};

#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "kebab-case")]
enum Decision {
    Approve,
    Clear,
    MarkDistinct,
    MarkOfficial,
    UnmarkOfficial,
    Hide,
    Restore,
}

impl Decision {
    /// Says what was done to the listing or the listings that `what` names.
    fn report(self, what: &str) -> String {
        match self {
            Self::Approve => format!("Approved {what}."),
            Self::Clear => format!("Cleared the flagged text of {what}."),
            Self::MarkDistinct => format!("Marked {what} as neither a copy nor a namesake."),
            Self::MarkOfficial => format!("Marked {what} as official."),
            Self::UnmarkOfficial => format!("Removed the official mark of {what}."),
            Self::Hide => format!("Hid {what} from everyone but operators."),
            Self::Restore => format!("Restored {what}."),
        }
    }

    /// Says why it would change nothing about a listing, if so.
    fn needless_for(self, listing: &Listing) -> Option<&'static str> {
        let (state, standing) = (listing.state, &listing.standing);
        let (is_needless, why) = match self {
            Self::Approve => (
                state == ListingState::Listed && listing.waiting_digest.is_none(),
                "was approved already",
            ),
            Self::Clear => (!standing.flagged, "has no flagged text"),
            Self::MarkDistinct => (
                standing.copy_of.is_none() && standing.namesake_of.is_none(),
                "is neither a copy nor a namesake",
            ),
            Self::MarkOfficial => (standing.official, "is official already"),
            Self::UnmarkOfficial => (!standing.official, "is not official"),
            Self::Hide => (state == ListingState::Hidden, "was hidden already"),
            Self::Restore => (state != ListingState::Hidden, "was not hidden"),
        };
        is_needless.then_some(why)
    }

    /// Returns the question for a decision that no other one undoes.
    fn question(self, what: &str) -> Option<Question> {
        let (title, consequence, button) = match self {
            Self::Clear => (
                format!("Clear the flagged text of {what}?"),
                "Programs and models will be given that text. This cannot be undone, except by hiding the listing.",
                "Clear the flagged text",
            ),
            Self::MarkDistinct => (
                format!("Mark {what} as neither a copy nor a namesake?"),
                "It will rank and be routed to as an agent of its own. This cannot be undone while its card stays the same.",
                "It is an agent of its own",
            ),
            _ => return None,
        };
        Some(Question { title, consequence: consequence.to_owned(), button })
    }

    async fn apply(
        self,
        moderation: &Moderation,
        principal: &Principal,
        &(ref before, reviewed): &(Listing, Reviewed<'_>),
        reason: &str,
    ) -> Result<Outcome> {
        let (id, name) = (&before.id, quoted(&before.name));
        if let Some(why) = self.needless_for(before) {
            return Ok(Outcome::warning(format!("{name} {why}, so nothing changed.")));
        }
        let after = match self {
            Self::Approve => moderation.approve(principal, id, reviewed).await,
            Self::Clear => moderation.clear(principal, id, reviewed).await,
            Self::MarkDistinct => moderation.mark_distinct(principal, id, reviewed).await,
            Self::MarkOfficial => moderation.mark_official(principal, id, Some(reviewed)).await,
            Self::UnmarkOfficial => moderation.unmark_official(principal, id).await,
            Self::Hide => moderation.hide(principal, id, reason).await,
            Self::Restore => moderation.restore(principal, id).await,
        };
        let after = after.map_err(|error| match error {
            Error::Conflict(why) | Error::Forbidden(why) => {
                Error::Conflict(format!("{name} stays as it was. {why}"))
            }
            other => other,
        })?;
        let report = self.report(&quoted(&after.name));
        Ok(match (self, after.state) {
            (Self::Approve | Self::Restore, _) => with_state(&report, &after),
            (Self::Hide, _) | (_, ListingState::Listed) => Outcome::done(report),
            _ => Outcome::warning(format!("{report} {}", state_sentence(&after))),
        })
    }
}

/// Applies a decision to the listing that a form names, or to those that are ticked in it.
#[post("/admin/{queue}")]
pub async fn decide(
    context: PageContext,
    listings: Data<Listings>,
    moderation: Data<Moderation>,
    fields: Fields,
) -> PageResult {
    let principal = &context.principal;
    require_admin(principal)?;
    let decision: Decision = fields.action()?;
    let own = ["id", "digest", "cardUrl"].map(|name| fields.one(name)).join(" ");
    let (picks, mut targets) = (picks(&fields, &own)?, Vec::new());
    for pick in &picks {
        let mut parts = pick.split(' ');
        let [id, digest, card_url] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let reviewed = Reviewed { digest, card_url: Some(card_url) };
        targets.push((listings.get(principal, id).await?, reviewed));
    }
    let what = match &targets[..] {
        [(only, _)] => quoted(&only.name),
        _ => words::count(targets.len(), "listing"),
    };
    if let Some(page) =
        decision.question(&what).and_then(|it| it.unless_confirmed(&context, &fields))
    {
        return Ok(page);
    }
    let apply =
        |target| Box::pin(decision.apply(&moderation, principal, target, fields.one("reason")));
    let mut outcomes = join_all(targets.iter().map(apply)).await;
    match outcomes.len() {
        1 => outcomes.remove(0)?,
        _ => summary(decision, outcomes),
    }
    .into()
}

/// Returns the values of the ticked boxes or, for a form about one row, `own`.
pub(super) fn picks(fields: &Fields, own: &str) -> Result<Vec<String>> {
    let (picks, most) = (fields.all("pick"), ListQuery::PAGE_SIZE as usize);
    match picks.len() {
        0 if own.trim().is_empty() => {
            Err(Error::Invalid("Tick at least one row first.".to_owned()))
        }
        0 => Ok(vec![own.to_owned()]),
        ticked if ticked > most => {
            Err(Error::Invalid(format!("The limit is {most} rows at once.")))
        }
        _ => Ok(picks),
    }
}

/// Counts the listings for which all went as expected, and names each of the others.
fn summary(decision: Decision, outcomes: Vec<Result<Outcome>>) -> Outcome {
    let total = outcomes.len();
    let exception = |outcome: Result<Outcome>| match outcome {
        Ok(outcome) => (outcome.tone != Tone::Good).then_some(outcome.text),
        Err(error) => Some(error.to_string()),
    };
    let details: Vec<_> = outcomes.into_iter().filter_map(exception).collect();
    let report = decision.report(&words::count(total - details.len(), "listing"));
    match details.len() {
        0 => Outcome::done(report),
        all if all == total => Outcome::warning("None went as expected:").with_details(details),
        rest => Outcome::warning(format!("{report} Of the other {rest}:")).with_details(details),
    }
}
