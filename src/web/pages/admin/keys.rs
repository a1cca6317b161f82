//! API keys.

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;
use strum::EnumString;

use super::frame::AdminNav;
use super::pager::{Pager, list_query};
use crate::model::{ApiKey, KeyRequest, Scope, quoted};
use crate::registry::{ApiKeys, Error, Result};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::form::{Fields, Outcome, Question};
use crate::web::pages::words;

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Read, "Read"), (Scope::Publish, "Read and publish"), (Scope::Admin, "Admin")];

#[derive(Template)]
#[template(path = "admin/keys.html")]
struct KeysPage {
    shell: Shell,
    nav: AdminNav,
    pager: Pager,
    keys: Vec<ApiKey>,
}

impl KeysPage {
    fn has_expired(&self, key: &ApiKey) -> bool {
        key.has_expired(self.shell.now)
    }
}

/// Shows a page of keys.
#[get("/admin/keys")]
pub async fn keys_page(context: PageContext, keys: Data<ApiKeys>) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, "/admin/keys").await?;
    let keys = keys.list(&context.principal, list_query(&context).offset).await?;
    Ok(show(&KeysPage { shell, nav, pager: Pager::uncounted(&context, keys.len()), keys }))
}

#[derive(EnumString)]
#[strum(serialize_all = "kebab-case")]
enum KeyAction {
    CreateKey,
    RevokeKey,
}

/// Makes or revokes a key.
#[post("/admin/keys")]
pub async fn change_keys(context: PageContext, keys: Data<ApiKeys>, fields: Fields) -> PageResult {
    let principal = &context.principal;
    if let KeyAction::CreateKey = fields.action()? {
        let key = keys.create(principal, key_request(&fields)?).await?;
        let text = format!("Made the key {}, with the {} scope.", quoted(&key.name), key.scope);
        return Outcome::done(text).with_secret("The new key", key.token).into();
    }
    let key = match keys.get(principal, fields.one("id")).await {
        Err(Error::NotFound) => {
            return Outcome::warning("That key was revoked already, so nothing changed.").into();
        }
        key => key?,
    };
    let name = quoted(&key.name);
    let consequence = format!(
        "The key `{}` stops working at once on every node. Its sessions end, and its subscriptions \
         are deleted. This cannot be undone.",
        key.id
    );
    let question =
        Question { title: format!("Revoke the key {name}?"), consequence, button: "Revoke" };
    if let Some(page) = question.unless_confirmed(&context, &fields) {
        return Ok(page);
    }
    keys.revoke(principal, &key.id).await?;
    Outcome::done(format!("Revoked the key {name}.")).into()
}

fn key_request(fields: &Fields) -> Result<KeyRequest> {
    let refusal = |fault: String| Error::Invalid(format!("No key was made: {fault}."));
    let teams = fields.one("teams").split([',', ' ']).filter(|team| !team.is_empty());
    Ok(KeyRequest {
        name: fields.one("name").to_owned(),
        scope: fields.one("scope").parse().map_err(|_| refusal("it needs a scope".to_owned()))?,
        teams: teams.map(str::parse).collect::<std::result::Result<_, _>>().map_err(refusal)?,
        labels: fields.one("labels").parse().map_err(refusal)?,
        expires_at: Some(fields.one("expiresAt").to_owned()),
    })
}
