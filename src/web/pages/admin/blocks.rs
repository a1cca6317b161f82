//! Blocked domains.

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;
use strum::EnumString;

use super::frame::AdminNav;
use super::pager::{Pager, list_query};
use crate::model::Block;
use crate::registry::{BlockPreview, Blocked, Blocks, Error};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::form::{Fields, Outcome, Question};
use crate::web::pages::words;

#[derive(Template)]
#[template(path = "admin/blocks.html")]
struct BlocksPage {
    shell: Shell,
    nav: AdminNav,
    pager: Pager,
    blocks: Vec<Block>,
}

/// Shows a page of blocks.
#[get("/admin/blocks")]
pub async fn blocks_page(context: PageContext, blocks: Data<Blocks>) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, "/admin/blocks").await?;
    let blocks = blocks.list(&context.principal, list_query(&context).offset).await?;
    Ok(show(&BlocksPage { shell, nav, pager: Pager::uncounted(&context, blocks.len()), blocks }))
}

#[derive(EnumString)]
#[strum(serialize_all = "kebab-case")]
enum BlockAction {
    Block,
    Unblock,
}

/// Blocks a domain, or lifts a block.
#[post("/admin/blocks")]
pub async fn change_blocks(
    context: PageContext,
    blocks: Data<Blocks>,
    fields: Fields,
) -> PageResult {
    let principal = &context.principal;
    match fields.action()? {
        BlockAction::Block => {
            let preview = blocks.preview(principal, fields.one("domain")).await?;
            if let Some(page) =
                question(&preview).and_then(|it| it.unless_confirmed(&context, &fields))
            {
                return Ok(page);
            }
            let Blocked { block, hidden } =
                blocks.add(principal, &preview.domain, fields.one("reason")).await?;
            let domain = &block.domain;
            match preview.earlier_reason.filter(|_| hidden == 0) {
                Some(reason) if reason == block.reason => {
                    Outcome::warning(format!("`{domain}` was blocked already, so nothing changed."))
                }
                Some(_) => Outcome::done(format!(
                    "`{domain}` was blocked already. Its reason was changed."
                )),
                None => Outcome::done(format!(
                    "Blocked `{domain}`, which hid {}.",
                    words::count(hidden, "listing")
                )),
            }
        }
        BlockAction::Unblock => {
            match (blocks.remove(principal, fields.one("id")).await, fields.one("id")) {
                (Err(Error::NotFound), domain) => {
                    Outcome::warning(format!("`{domain}` was not blocked, so nothing changed."))
                }
                (restored, domain) => {
                    let restored = words::count(restored?, "listing");
                    Outcome::done(format!(
                        "Lifted the block on `{domain}`, which restored {restored}."
                    ))
                }
            }
        }
    }
    .into()
}

/// Returns the question for a block that hides listings, or covers many owners' domains.
fn question(preview: &BlockPreview) -> Option<Question> {
    let BlockPreview { domain, listings, is_suffix, earlier_reason } = preview;
    let reach =
        if *is_suffix { "Many unrelated sites have their domains under this one. " } else { "" };
    (*is_suffix && earlier_reason.is_none() || *listings > 0).then(|| Question {
        title: format!("Block {domain}?"),
        consequence: format!(
            "{reach}The block hides {} now, tells their subscribers that they are gone, and refuses \
             every new agent under `{domain}`.",
            words::count(listings, "listing")
        ),
        button: "Block",
    })
}
