//! The backup format: lines of JSON, the same from SQLite and PostgreSQL.

use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::any::{AnyRow, AnyTypeInfoKind};
use sqlx::{AnyConnection, AssertSqlSafe, Column, Connection, Executor, Row, ValueRef};

use super::connect::MIGRATOR;
use super::rows::placeholders;
use super::{Store, StoreError};

/// Returns the tables that a backup holds as of a migration, parents before children. Vectors,
/// discovered URLs and their outcomes can be made again, and are left out, as are sessions and the
/// answers to forms.
fn tables(migration: i64) -> Vec<&'static str> {
    let own: &[_] = match migration {
        ..=5 => &["versions", "complaints", "audit"],
        _ => &["abuse_reports", "events"],
    };
    let lasting = ["catalog", "settings", "listings", "watches", "changes", "owners", "sources"];
    let webhooks: &[_] =
        if migration >= 9 { &["subscriptions", "subscription_topics"] } else { &[] };
    let accounts: &[_] = if migration >= 12 { &["accounts"] } else { &[] };
    let trust: &[_] = if migration >= 7 { &["comparisons"] } else { &[] };
    let teams: &[_] = if migration >= 11 { &["concealments"] } else { &[] };
    [&lasting[..], &["api_keys", "blocks"], own, accounts, trust, webhooks, teams].concat()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    /// The number of the newest migration.
    AgentdexBackup(i64),
    /// A table's name, and those of a row's columns that are not null.
    Row(String, Vec<(String, Cell)>),
    /// The number of rows, which shows that the file is whole.
    End(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Integer(i64),
    Text(String),
    Bytes { base64: String },
}

impl Store {
    /// Writes one consistent snapshot while writers go on, and returns the number of listings.
    /// It only reads: opening the store would migrate a database that an older release is serving.
    pub async fn back_up(url: &str, out: &mut impl Write) -> anyhow::Result<u64> {
        sqlx::any::install_default_drivers();
        let mut db = AnyConnection::connect(url).await.context("cannot open the database")?;
        let mut snapshot = db.begin().await?;
        if snapshot.backend_name() == "PostgreSQL" {
            let one_view = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
                SET LOCAL idle_in_transaction_session_timeout = 0";
            snapshot.execute(one_view).await?;
        }
        let migration: i64 = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations")
            .fetch_one(&mut *snapshot)
            .await
            .context("cannot find a registry in this database")?;
        ensure!(migration <= newest_migration(), StoreError::NewerFormat(migration));
        let mut put = |line: Line| -> anyhow::Result<()> {
            serde_json::to_writer(&mut *out, &line)?;
            Ok(out.write_all(b"\n")?)
        };
        put(Line::AgentdexBackup(migration))?;
        let (mut rows, mut listings) = (0, 0);
        for table in tables(migration) {
            let mut stream =
                sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *snapshot);
            while let Some(row) = stream.try_next().await? {
                put(Line::Row(table.to_owned(), cells_of(&row)?))?;
                rows += 1;
                listings += u64::from(table == "listings");
            }
        }
        put(Line::End(rows))?;
        Ok(listings)
    }

    /// Loads a backup into a database with no listings, wholly or not at all.
    pub async fn restore(&self, mut input: impl BufRead) -> anyhow::Result<u64> {
        let migration = read_header(&mut input)?;
        ensure!(migration <= newest_migration(), "this backup is from a newer release of agentdex");
        if migration == newest_migration() {
            self.restore_rows(input).await
        } else {
            self.restore_rows(migrated(input, migration).await?).await
        }
    }

    async fn restore_rows(&self, rows: impl BufRead) -> anyhow::Result<u64> {
        let mut transaction = self.begin().await?;
        let db = transaction.db();
        let held: i64 =
            sqlx::query_scalar("SELECT COUNT(*) FROM listings").fetch_one(&mut *db).await?;
        ensure!(held == 0, "the database already holds {held} listings; restore into an empty one");
        let listings = load(db, rows, newest_migration()).await?;
        // Indexes and feed cursors may be ahead of the backup; a new id voids them.
        sqlx::query("DELETE FROM settings WHERE name = 'catalog-id'").execute(&mut *db).await?;
        // The untried URLs are gone, and a feed names a card only once, so feeds start again.
        sqlx::query("UPDATE sources SET cursor = NULL").execute(&mut *db).await?;
        transaction.commit().await?;
        Ok(listings)
    }
}

/// Reads a backup's first line, and returns the number of the newest migration that it has.
fn read_header(input: &mut impl BufRead) -> anyhow::Result<i64> {
    match input.lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok()) {
        Some(Line::AgentdexBackup(migration)) => Ok(migration),
        _ => bail!("this is not an agentdex backup, or it is no longer gzipped"),
    }
}

/// Returns the rows of an older backup in the newest format. They pass through a temporary database,
/// so that the migrations are the only code that knows the way from one format to the next.
async fn migrated(rows: impl BufRead, migration: i64) -> anyhow::Result<impl BufRead> {
    let folder = tempfile::tempdir()?;
    // A temporary file is readable by its owner alone, and the rows hold the signing key.
    let database = tempfile::NamedTempFile::new_in(&folder)?;
    let url = Store::sqlite_url(database.path());
    let mut db = AnyConnection::connect(&url).await?;
    MIGRATOR.run_to(migration, &mut db).await?;
    let mut transaction = db.begin().await?;
    load(&mut transaction, rows, migration).await?;
    transaction.commit().await?;
    MIGRATOR.run(&mut db).await?;
    db.close().await?;

    let mut file = BufWriter::new(tempfile::tempfile()?);
    Store::back_up(&url, &mut file).await?;
    file.rewind()?;
    let mut rows = BufReader::new(file.into_inner()?);
    read_header(&mut rows)?;
    Ok(rows)
}

/// Replaces the content of the backed-up tables, and returns the number of listings.
async fn load(db: &mut AnyConnection, rows: impl BufRead, migration: i64) -> anyhow::Result<u64> {
    let tables = tables(migration);
    for table in tables.iter().rev() {
        sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *db).await?;
    }
    let mut lines = rows.lines().map(|line| anyhow::Ok(serde_json::from_str::<Line>(&line?)?));
    let (mut rows, mut listings) = (0, 0);
    loop {
        match lines.next().transpose().context("the backup is damaged")? {
            Some(Line::Row(table, cells)) if tables.contains(&table.as_str()) => {
                insert(db, &table, cells).await?;
                rows += 1;
                listings += u64::from(table == "listings");
            }
            // Reading to the end makes gzip compare its checksum.
            Some(Line::End(count)) if count == rows && lines.next().is_none() => {
                return Ok(listings);
            }
            _ => bail!("the backup is cut short or damaged"),
        }
    }
}

fn newest_migration() -> i64 {
    MIGRATOR.iter().map(|migration| migration.version).max().unwrap_or(0)
}

fn cells_of(row: &AnyRow) -> anyhow::Result<Vec<(String, Cell)>> {
    let mut cells = Vec::new();
    for (at, column) in row.columns().iter().enumerate() {
        let value = row.try_get_raw(at)?;
        let cell = match value.type_info().kind() {
            _ if value.is_null() => continue,
            AnyTypeInfoKind::Text => Cell::Text(row.try_get(at)?),
            AnyTypeInfoKind::Blob => {
                Cell::Bytes { base64: BASE64_STANDARD.encode(row.try_get::<&[u8], _>(at)?) }
            }
            _ => Cell::Integer(row.try_get(at)?),
        };
        cells.push((column.name().to_owned(), cell));
    }
    Ok(cells)
}

async fn insert(
    db: &mut AnyConnection,
    table: &str,
    cells: Vec<(String, Cell)>,
) -> anyhow::Result<()> {
    // The names come from the file and go into SQL.
    let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let columns: Vec<&str> = cells.iter().map(|(column, _)| column.as_str()).collect();
    ensure!(columns.iter().all(|name| is_plain(name)), "the backup is damaged");
    let sql = format!(
        "INSERT INTO {table} ({}) VALUES ({})",
        columns.join(", "),
        placeholders(1, cells.len())
    );
    let mut statement = sqlx::query(AssertSqlSafe(sql));
    for (_, cell) in cells {
        statement = match cell {
            Cell::Integer(number) => statement.bind(number),
            Cell::Text(text) => statement.bind(text),
            Cell::Bytes { base64 } => statement.bind(BASE64_STANDARD.decode(base64)?),
        };
    }
    statement.execute(db).await?;
    Ok(())
}
