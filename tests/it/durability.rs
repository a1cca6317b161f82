//! Nothing acknowledged is lost: crashes, a lost index, backups, and stored formats.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use agentdex::app::DataDir;
use agentdex::store::Store;
use serde_json::{Value, json};
use sqlx::Connection;
use tempfile::TempDir;

use crate::support::{
    CARD_PATH, Process, Publisher, Reply, TestApp, User, agentdex, fresh_postgres,
};

async fn total(user: &User, query: &str) -> Value {
    user.get(&format!("/api/v1/agents?q={query}")).await.expect(200)["total"].clone()
}

fn run(arguments: &[&str], data_dir: &Path) -> (Option<i32>, String) {
    let output = agentdex().args(arguments).arg("--data-dir").arg(data_dir).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[tokio::test]
async fn acknowledged_registrations_survive_kill_9_and_a_deleted_index() {
    let (folder, site) = (TempDir::new().unwrap(), Publisher::start());
    let process = Process::serve(folder.path(), &[]);
    for at in 0..20 {
        process
            .admin
            .submit(
                &site.serve(&format!("/{at}"), Reply::json(&site.card(&format!("Survivor {at}")))),
            )
            .await
            .expect(201);
    }
    drop(process);
    assert_eq!(total(&Process::serve(folder.path(), &[]).admin, "survivor").await, 20);
    std::fs::remove_dir_all(folder.path().join("index")).unwrap();
    assert_eq!(total(&Process::serve(folder.path(), &[]).admin, "survivor").await, 20);
}

#[tokio::test]
async fn a_backup_of_a_running_registry_restores_whole_or_not_at_all() {
    let (old, new, site) =
        (TempDir::new().unwrap(), TempDir::new().unwrap(), Publisher::with_agent("Kept"));
    let running = Process::serve(old.path(), &["--no-probes"]);
    let id = running.admin.submit(&site.url(CARD_PATH)).await.expect(201)["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let cursor = running.admin.get("/api/v1/changes").await.expect(200)["nextCursor"]
        .as_str()
        .unwrap()
        .to_owned();
    let [file, cut] =
        ["backup.gz", "cut.gz"].map(|name| old.path().join(name).to_str().unwrap().to_owned());
    assert_eq!(run(&["backup", &file], old.path()).0, Some(0));

    let database: Vec<String> =
        fresh_postgres().await.iter().map(|url| format!("--database-url={url}")).collect();
    let database: Vec<&str> = database.iter().map(String::as_str).collect();
    let restore = |file: &str| run(&[&["restore", file], &database[..]].concat(), new.path());
    let bytes = std::fs::read(&file).unwrap();
    std::fs::write(&cut, &bytes[..bytes.len() - 4]).unwrap();
    assert!(restore(&cut).1.contains("damaged"));
    assert_eq!(restore(&file).0, Some(0));
    assert!(restore(&file).1.contains("already holds"));

    let restored = Process::serve(new.path(), &[&["--no-probes"], &database[..]].concat());
    for path in ["", "/card", "/versions"]
        .map(|route| format!("/api/v1/agents/{id}{route}"))
        .into_iter()
        .chain(["/.well-known/jwks.json".to_owned()])
    {
        assert_eq!(
            restored.admin.get(&path).await.expect(200),
            running.admin.get(&path).await.expect(200),
            "{path}"
        );
    }
    assert_eq!(total(&restored.admin, "kept").await, 1);
    restored.admin.get(&format!("/api/v1/changes?cursor={cursor}")).await.expect(410);
}

#[tokio::test]
async fn a_backup_changes_no_database_and_replaces_nothing_but_a_backup() {
    let folder = TempDir::new().unwrap();
    let data_dir = DataDir::at(folder.path());
    drop(data_dir.lock().unwrap());
    let back_up = |file: &Path| run(&["backup", file.to_str().unwrap()], folder.path()).0;
    let file = folder.path().join("backup.gz");
    assert_eq!(back_up(&file), Some(1));
    assert_eq!(data_dir.database_file().metadata().unwrap().len(), 0);

    Store::open(&data_dir.database_url()).await.unwrap().close().await;
    data_dir.admin_token().unwrap();
    assert_eq!([back_up(&file), back_up(&file)], [Some(0); 2]);
    for precious in [data_dir.database_file(), data_dir.admin_token_file()] {
        assert_eq!(back_up(&precious), Some(2));
    }

    let mut command = agentdex();
    command.current_dir(folder.path()).args(["backup", "-", "--data-dir=."]);
    let mut writer = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut reader = agentdex();
    reader.current_dir(folder.path()).args(["restore", "-"]).stdin(writer.stdout.take().unwrap());
    assert!(reader.output().unwrap().status.success() && writer.wait().unwrap().success());
}

#[tokio::test]
async fn a_card_that_a_feed_named_just_before_the_backup_is_listed_after_the_restore() {
    let (upstream, mirror) = (TestApp::start().await, TestApp::start().await);
    let site = Publisher::with_agent("Untried");
    upstream.register(&site.url(CARD_PATH)).await;
    let feed = json!({"url": format!("{}/api/v1/changes", upstream.base)});
    mirror.admin.post("/api/v1/admin/sources", feed).await.expect(200);
    mirror.crawl_sources().await;
    let mut backup = Vec::new();
    Store::back_up(&mirror.database_url, &mut backup).await.unwrap();

    let empty = TestApp::start().await;
    empty.store().await.restore(&backup[..]).await.unwrap();
    let restored = empty.restart_with(|_| {}).await;
    restored.refresh().await;
    assert_eq!(restored.found("").await, ["Untried"]);
}

#[tokio::test]
async fn upkeep_with_nothing_to_do_takes_no_lock() {
    let app = TestApp::start().await;
    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    let mut database = app.database().await;
    let mut writer = database.begin().await.unwrap();
    sqlx::query("UPDATE catalog SET last_sequence = 0").execute(&mut *writer).await.unwrap();
    let upkeep = async {
        app.node
            .registry
            .maintenance
            .rejudge_after_upgrade()
            .await
            .and(app.node.registry.maintenance.tidy().await)
    };
    tokio::time::timeout(Duration::from_secs(60), upkeep).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let folder = TempDir::new().unwrap();
    let url = DataDir::at(folder.path()).database_url();
    Store::open(&url).await.unwrap().close().await;
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', TRUE, x'00', 0)";
    sqlx::query(future)
        .execute(&mut sqlx::SqliteConnection::connect(&url).await.unwrap())
        .await
        .unwrap();
    let (status, message) =
        run(&["serve", "--listen=127.0.0.1:0", "--only-allowed", "--no-semantic"], folder.path());
    assert_eq!(status, Some(1));
    assert!(message.contains("newer release"), "{message}");
}

#[tokio::test]
async fn after_an_upgrade_verdicts_are_derived_again_from_the_stored_bytes() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Original"));
    let id = app.register(&site.url(CARD_PATH)).await;
    let before = app.listing(&id).await;
    let mut database = app.database().await;
    sqlx::query("UPDATE listings SET card = replace(card, 'Original', 'Misread')")
        .execute(&mut database)
        .await
        .unwrap();
    app.store().await.put_setting("judged-by", "0.0.1").await.unwrap();
    assert_eq!(app.listing(&id).await["name"], "Misread");

    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    assert_eq!(app.listing(&id).await, before);
    assert_eq!(site.requests(CARD_PATH).len(), 1);
    assert_eq!(
        app.get(&format!("/api/v1/agents/{id}/versions")).await.expect(200)["versions"][0]["number"],
        json!(1)
    );
}
