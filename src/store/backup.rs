//! The backup format: lines of JSON, the same from SQLite and PostgreSQL.

use std::io::{BufRead, Write};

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

/// Parents before children. Vectors, leads and sessions are left out: they can be made again.
const TABLES: [&str; 12] = [
    "catalog",
    "settings",
    "listings",
    "watches",
    "versions",
    "changes",
    "owners",
    "sources",
    "api_keys",
    "blocks",
    "complaints",
    "audit",
];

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
        for table in TABLES {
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
    pub async fn restore(&self, input: impl BufRead) -> anyhow::Result<u64> {
        let mut lines = input.lines().map(|line| anyhow::Ok(serde_json::from_str::<Line>(&line?)?));
        let Some(Ok(Line::AgentdexBackup(migration))) = lines.next() else {
            bail!("this is not an agentdex backup, or it is no longer gzipped");
        };
        ensure!(migration <= newest_migration(), "this backup is from a newer release of agentdex");

        let mut writing = self.begin().await?;
        let db = writing.db();
        let held: i64 =
            sqlx::query_scalar("SELECT COUNT(*) FROM listings").fetch_one(&mut *db).await?;
        ensure!(held == 0, "the database already holds {held} listings; restore into an empty one");
        for table in TABLES.iter().rev() {
            sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *db).await?;
        }
        let (mut rows, mut listings) = (0, 0);
        loop {
            match lines.next().transpose().context("the backup is damaged")? {
                Some(Line::Row(table, cells)) => {
                    insert(db, &table, cells).await?;
                    rows += 1;
                    listings += u64::from(table == "listings");
                }
                // Reading to the end makes gzip compare its checksum.
                Some(Line::End(count)) if count == rows && lines.next().is_none() => break,
                _ => bail!("the backup is cut short or damaged"),
            }
        }
        // Indexes and feed cursors may be ahead of the backup; a new id voids them.
        sqlx::query("DELETE FROM settings WHERE name = 'catalog-id'").execute(&mut *db).await?;
        // The untried leads are gone, and a feed names a card only once, so feeds start again.
        sqlx::query("UPDATE sources SET cursor = NULL").execute(&mut *db).await?;
        writing.commit().await?;
        Ok(listings)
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
    ensure!(
        TABLES.contains(&table) && columns.iter().all(|name| is_plain(name)),
        "the backup is damaged"
    );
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
