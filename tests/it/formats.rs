//! What each stored format holds must open whole in this release.
//!
//! A folder in `tests/formats` has a database and a backup that one release wrote, and the answers
//! that it gave. Never change one: add the next. Its keys and tokens guard nothing.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use agentdex::app::DataDir;
use agentdex::model::Visibility;
use agentdex::store::Store;
use flate2::read::GzDecoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{TestApp, fresh_postgres};

const FORMATS: &str = "tests/formats";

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

async fn assert_whole(format: &Path, database_url: String) {
    let app = TestApp::start_with(|config| config.database_url = database_url.clone()).await;
    let stored: Value =
        serde_json::from_reader(File::open(format.join("answers.json")).unwrap()).unwrap();
    let text = |member: &str| stored[member].as_str().unwrap();
    let user = app.with_token(text("adminKey")).with_header("owner-token", text("ownerToken"));
    for (path, expected) in stored["answers"].as_object().unwrap() {
        assert_holds(&user.get(path).await.expect(200), expected, path);
    }

    let store = Store::open(&database_url).await.unwrap();
    let entry =
        store.stored_listing(&Visibility::Everything, text("pinnedAgent")).await.unwrap().unwrap();
    assert!(entry.record.pinned_keys.is_some());
    assert_eq!(entry.crawl.uptime.summary(entry.crawl.status.fetched_at).last_90_days.checks, 2);
}

fn unzipped(file: &Path) -> BufReader<GzDecoder<File>> {
    BufReader::new(GzDecoder::new(File::open(file).unwrap()))
}

#[tokio::test]
async fn every_stored_database_and_backup_opens_whole() {
    let formats: Vec<_> =
        std::fs::read_dir(FORMATS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!formats.is_empty());
    for format in formats {
        let folders = [0, 1].map(|_| TempDir::new().unwrap());
        let [copied, restored] = folders.each_ref().map(|folder| DataDir::at(folder.path()));
        std::io::copy(
            &mut unzipped(&format.join("agentdex.db.gz")),
            &mut File::create(copied.database_file()).unwrap(),
        )
        .unwrap();
        assert_whole(&format, copied.database_url()).await;

        let url = fresh_postgres().await.unwrap_or_else(|| restored.database_url());
        Store::open(&url)
            .await
            .unwrap()
            .restore(unzipped(&format.join("backup.gz")))
            .await
            .unwrap();
        assert_whole(&format, url).await;
    }
}
