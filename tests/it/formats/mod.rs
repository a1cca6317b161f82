//! What each stored format holds must open whole in this release.
//!
//! A folder in `tests/formats` has a database and a backup that one release wrote, and the answers
//! that it gave. Never change one: add the next. Its keys and tokens guard nothing.

mod fixture;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use agentdex::app::DataDir;
use agentdex::model::{Visibility, hash_of};
use agentdex::store::Store;
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use sqlx::any::AnyTypeInfoKind;
use sqlx::{AnyConnection, AssertSqlSafe, Column, Connection, Row, ValueRef};
use tempfile::TempDir;

use crate::support::{TestApp, fresh_postgres};

const FORMATS: &str = "tests/formats";
const FEED: &str = "/api/v1/changes";

/// A later release may add members, but not lose or change one.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match expected {
        Value::Object(members) => members.iter().for_each(|(name, value)| {
            assert_holds(&found[name], value, &format!("{place}/{name}"))
        }),
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{place}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| assert_holds(&found[at], item, &format!("{place}/{at}")));
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

/// Asserts that a node on this database gives the recorded answers, and returns the node.
async fn assert_whole(stored: &Value, database_url: String) -> TestApp {
    let app = TestApp::start_with(|config| config.database_url = database_url.clone()).await;
    let text = |member: &str| stored[member].as_str().unwrap();
    let user = app.with_token(text("adminKey")).with_header("owner-token", text("ownerToken"));
    for (path, expected) in stored["answers"].as_object().unwrap() {
        assert_holds(&user.get(path).await.expect(200), expected, path);
    }

    let store = Store::open(&database_url).await.unwrap();
    let entry =
        store.stored_listing(&Visibility::Everything, text("pinnedAgent")).await.unwrap().unwrap();
    let owner = store.owner(&hash_of(text("ownerToken"))).await.unwrap().unwrap();
    assert_eq!(entry.record.pins.unwrap().holder.unwrap().proof, owner.proof);
    assert_eq!(entry.crawl.uptime.summary(entry.crawl.status.fetched_at).last_90_days.checks, 2);
    app
}

/// Asserts that a mirror goes on where it was, and that judging the cards again, which may change
/// their verdicts and so the feed, changes nothing else.
async fn assert_upgrades(stored: &Value, database_url: String) {
    let app = assert_whole(stored, database_url).await;
    let rest = &stored["answers"][FEED]["changes"].as_array().unwrap()[fixture::CHANGES_READ..];
    assert_holds(
        &app.admin.get(&next_page(stored)).await.expect(200),
        &json!({"changes": rest}),
        FEED,
    );

    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    app.node.registry.search.sync_index().await.unwrap();
    let owner = app.admin.with_header("owner-token", stored["ownerToken"].as_str().unwrap());
    for (path, expected) in stored["answers"].as_object().unwrap() {
        let found = owner.get(path).await.expect(200);
        match expected.get("state") {
            Some(state) => assert_eq!(&found["state"], state, "{path}"),
            None if path == FEED => {}
            None => assert_holds(&found, expected, path),
        }
    }
}

fn next_page(stored: &Value) -> String {
    format!("{FEED}?cursor={}", stored["feedCursor"].as_str().unwrap())
}

fn unzipped(file: &Path) -> BufReader<GzDecoder<File>> {
    BufReader::new(GzDecoder::new(File::open(file).unwrap()))
}

/// Gives an empty PostgreSQL the migrations and rows of a SQLite database, and no later migration.
/// Released migrations never change, so this is the database that the same release would have made.
async fn copy_to_postgres(sqlite_url: &str, postgres_url: &str) {
    sqlx::any::install_default_drivers();
    let mut from = AnyConnection::connect(sqlite_url).await.unwrap();
    let mut to = AnyConnection::connect(postgres_url).await.unwrap();
    let newest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations");
    let migrations = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations");
    let migrator = sqlx::migrate::Migrator::new(migrations).await.unwrap();
    migrator.run_to(newest.fetch_one(&mut from).await.unwrap(), &mut to).await.unwrap();
    sqlx::query("DELETE FROM catalog").execute(&mut to).await.unwrap();

    let tables = "SELECT name FROM sqlite_master WHERE type = 'table' \
        AND name NOT LIKE 'sqlite%' AND name <> '_sqlx_migrations' ORDER BY rowid";
    let tables: Vec<String> = sqlx::query_scalar(tables).fetch_all(&mut from).await.unwrap();
    for table in tables {
        let rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}")));
        for row in rows.fetch_all(&mut from).await.unwrap() {
            let value = |name: &str| row.try_get_raw(name).unwrap();
            let names = row.columns().iter().map(Column::name);
            let names: Vec<_> = names.filter(|name| !value(name).is_null()).collect();
            let places: Vec<_> = (1..=names.len()).map(|at| format!("${at}")).collect();
            let sql =
                format!("INSERT INTO {table} ({}) VALUES ({})", names.join(","), places.join(","));
            let mut insert = sqlx::query(AssertSqlSafe(sql));
            for name in names {
                insert = match value(name).type_info().kind() {
                    AnyTypeInfoKind::Text => insert.bind(row.get::<String, _>(name)),
                    AnyTypeInfoKind::Blob => insert.bind(row.get::<Vec<u8>, _>(name)),
                    _ => insert.bind(row.get::<i64, _>(name)),
                };
            }
            insert.execute(&mut to).await.unwrap();
        }
    }
}

async fn assert_opens(format: &Path) {
    let stored: Value =
        serde_json::from_reader(File::open(format.join("answers.json")).unwrap()).unwrap();
    let folders = [0, 1].map(|_| TempDir::new().unwrap());
    let [copied, restored] = folders.each_ref().map(|folder| DataDir::at(folder.path()));
    std::io::copy(
        &mut unzipped(&format.join("agentdex.db.gz")),
        &mut File::create(copied.database_file()).unwrap(),
    )
    .unwrap();
    if let Some(url) = fresh_postgres().await {
        copy_to_postgres(&copied.database_url(), &url).await;
        assert_upgrades(&stored, url).await;
    }
    assert_upgrades(&stored, copied.database_url()).await;

    let url = fresh_postgres().await.unwrap_or_else(|| restored.database_url());
    Store::open(&url).await.unwrap().restore(unzipped(&format.join("backup.gz"))).await.unwrap();
    assert_whole(&stored, url).await.get(&next_page(&stored)).await.expect(410);
}

#[tokio::test]
async fn every_stored_database_and_backup_opens_whole() {
    let formats: Vec<_> =
        std::fs::read_dir(FORMATS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!formats.is_empty());
    for format in formats {
        Box::pin(assert_opens(&format)).await;
    }
}

/// With `NEW_FORMAT=tests/formats/N`, the fixture is kept in that new folder.
#[tokio::test]
async fn a_new_fixture_opens_whole() {
    let scratch = TempDir::new().unwrap();
    let folder = std::env::var_os("NEW_FORMAT").map_or(scratch.path().join("new"), PathBuf::from);
    std::fs::create_dir(&folder).expect("a format's folder is made once");
    Box::pin(fixture::write(&folder)).await;
    Box::pin(assert_opens(&folder)).await;
}
