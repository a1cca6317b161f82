//! What identity providers last said about people and jobs.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::Statement;
use super::rows::{Columns, to_json};
use super::{Result, Store};
use crate::model::{Account, Time};

impl Store {
    /// Stores an account, unless a newer statement about it is stored.
    pub async fn put_account(&self, account: &Account) -> Result<()> {
        self.write(upsert(account)).await.map(drop)
    }

    /// Does as [`Self::put_account`] for an account that is stored already, and takes no lock for
    /// any other.
    pub async fn renew_account(&self, account: &Account) -> Result<()> {
        let look = sqlx::query("SELECT 1 FROM accounts WHERE id = $1 AND issued_at <= $2");
        let look = look.bind(&account.id).bind(account.issued_at.timestamp_millis());
        self.write_if_any(look, upsert(account)).await.map(drop)
    }

    /// Returns the account with this id.
    pub async fn account(&self, id: &str) -> Result<Option<Account>> {
        let select = sqlx::query("SELECT * FROM accounts WHERE id = $1").bind(id);
        self.look_up(select).await?.as_ref().map(account_from).transpose()
    }

    /// Deletes the accounts that have lapsed and hold no subscription.
    pub async fn forget_accounts(&self, now: Time) -> Result<()> {
        macro_rules! lapsed {
            () => {
                " FROM accounts WHERE lapses_at <= $1 AND id NOT IN \
                 (SELECT account_id FROM subscriptions WHERE account_id IS NOT NULL)"
            };
        }
        let statement = |sql| sqlx::query(sql).bind(now.timestamp_millis());
        let look = statement(concat!("SELECT 1", lapsed!(), " LIMIT 1"));
        self.write_if_any(look, statement(concat!("DELETE", lapsed!()))).await.map(drop)
    }
}

fn upsert(account: &Account) -> Statement<'_> {
    let sql = "INSERT INTO accounts (id, issuer, name, claims, issued_at, lapses_at) \
        VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET name = $3, claims = $4, \
        issued_at = $5, lapses_at = $6 WHERE accounts.issued_at <= $5";
    let insert = sqlx::query(sql).bind(&account.id).bind(&account.issuer).bind(&account.name);
    let insert = insert.bind(to_json(&account.claims)).bind(account.issued_at.timestamp_millis());
    insert.bind(account.lapses_at.timestamp_millis())
}

fn account_from(row: &AnyRow) -> Result<Account> {
    Ok(Account {
        id: row.try_get("id")?,
        issuer: row.try_get("issuer")?,
        name: row.try_get("name")?,
        claims: row.json("claims")?,
        issued_at: row.time("issued_at")?,
        lapses_at: row.time("lapses_at")?,
    })
}
