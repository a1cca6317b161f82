//! Reading the event log: the audit log, a card's versions, and their bytes.

use std::io::Read;

use bytes::Bytes;
use flate2::read::GzDecoder;
use serde::Deserialize;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::listings::Seen;
use super::rows::{Columns, readable, rows_that_fit};
use super::{ROWS_PER_PAGE, Result, Store, StoreError};
use crate::model::{
    Action, AuditDetails, AuditEvent, AuditFilter, CardChange, NewVersion, Unseen, Version,
    VersionPage, Visibility,
};

const VERSIONS_PER_PAGE: usize = 50;

impl Store {
    /// Returns a page of the audit log, the newest first, from the entry below `before`.
    pub async fn audit_events(&self, filter: &AuditFilter, before: i64) -> Result<Vec<AuditEvent>> {
        let condition = match filter {
            AuditFilter::All => "type = 'audit'",
            AuditFilter::Operators => "retention = 'permanent'",
            // The expression keeps SQLite from walking the whole log in order.
            AuditFilter::Subject(_) => "subject = $3 AND type || '' = 'audit'",
        };
        let mut select = sqlx::query(AssertSqlSafe(format!(
            "SELECT id, occurred_at, actor, subject, data FROM events \
             WHERE {condition} AND id < $1 ORDER BY id DESC LIMIT $2"
        )));
        select = select.bind(before).bind(ROWS_PER_PAGE);
        if let AuditFilter::Subject(subject) = filter {
            select = select.bind(subject.replace('\0', ""));
        }
        Ok(readable(&select.fetch_all(&self.readers).await?, audit_event_from))
    }

    /// Returns whether the audit log has this action on this subject.
    pub async fn was_done(&self, action: Action, subject: &str) -> Result<bool> {
        let sql =
            "SELECT id FROM events WHERE subject = $1 AND type = 'audit' AND data LIKE $2 LIMIT 1";
        self.exists(sqlx::query(sql).bind(subject).bind(format!(r#"{{"action":"{action}"%"#))).await
    }

    /// Returns a page of a listing's versions, the newest first, from the one below `before`.
    pub async fn versions(
        &self,
        visibility: &Visibility,
        id: &str,
        before: i64,
    ) -> Result<Seen<VersionPage>> {
        if let Err(unseen) = self.state(visibility, id).await? {
            return Ok(Err(unseen));
        }
        let sql = "SELECT version, CAST(OCTET_LENGTH(data) AS BIGINT) AS bytes FROM events \
            WHERE subject = $1 AND version < $2 ORDER BY version DESC";
        let sizes = sqlx::query(sql).bind(id).bind(before).fetch_all(&self.readers).await?;
        let shown = rows_that_fit(&sizes)?.min(VERSIONS_PER_PAGE);
        let Some(last) = sizes[..shown].last() else { return Ok(Ok(VersionPage::default())) };
        let oldest: i64 = last.try_get("version")?;

        let sql = "SELECT id, occurred_at, data FROM events \
            WHERE subject = $1 AND version < $2 AND version >= $3 ORDER BY version DESC";
        let select = sqlx::query(sql).bind(id).bind(before).bind(oldest);
        let versions = readable(&select.fetch_all(&self.readers).await?, version_from);
        let next_cursor = (shown < sizes.len()).then(|| oldest.to_string());
        Ok(Ok(VersionPage { versions, next_cursor }))
    }

    /// Returns the changes that made one version of a listing, or none if there is no such version.
    pub async fn changes_of_version(&self, id: &str, version: i64) -> Result<Vec<CardChange>> {
        let sql = "SELECT occurred_at, data FROM events WHERE subject = $1 AND version = $2";
        let row = self.look_up(sqlx::query(sql).bind(id).bind(version)).await?;
        Ok(row.as_ref().map(version_from).transpose()?.map(|it| it.changes).unwrap_or_default())
    }

    /// Returns the bytes last served or, given a digest, those of that version if they are kept.
    pub async fn card_body(
        &self,
        visibility: &Visibility,
        id: &str,
        digest: Option<&str>,
    ) -> Result<Seen<Bytes>> {
        let sql = "SELECT state, origin, placement, digest, body FROM listings WHERE id = $1";
        let current = match self.visible_row(visibility, sql, id).await? {
            Ok(row) => row,
            Err(unseen) => return Ok(Err(unseen)),
        };
        let current_digest: &str = current.try_get("digest")?;
        let Some(digest) = digest.filter(|digest| *digest != current_digest) else {
            return Ok(Ok(current.try_get::<Vec<u8>, _>("body")?.into()));
        };
        let sql = "SELECT card FROM events WHERE subject = $1 AND digest = $2 AND card IS NOT NULL LIMIT 1";
        let Some(row) = self.look_up(sqlx::query(sql).bind(id).bind(digest)).await? else {
            return Ok(Err(Unseen::Absent));
        };
        let mut body = Vec::new();
        let mut unzipped = GzDecoder::new(row.try_get::<&[u8], _>("card")?);
        unzipped.read_to_end(&mut body).map_err(StoreError::damaged)?;
        Ok(Ok(body.into()))
    }
}

fn audit_event_from(row: &AnyRow) -> Result<AuditEvent> {
    /// The action is read as text, so that one from a later release still shows.
    #[derive(Deserialize)]
    struct AuditData {
        action: String,
        #[serde(flatten)]
        details: AuditDetails,
    }
    let AuditData { action, details } = row.json("data")?;
    Ok(AuditEvent {
        number: row.try_get("id")?,
        at: row.time("occurred_at")?,
        actor: row.try_get("actor")?,
        action,
        details,
        subject: row.try_get("subject")?,
    })
}

fn version_from(row: &AnyRow) -> Result<Version> {
    let NewVersion { version, digest, changes, .. } = row.json("data")?;
    Ok(Version::new(version, digest, row.time("occurred_at")?, changes))
}
