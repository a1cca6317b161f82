//! `add`, `remove` and `sync`, as a team's pipeline runs them.

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{ADMIN_TOKEN, CARD_PATH, Publisher, Reply, TestApp, agentdex, card};

/// The command line, with one credential for one registry.
struct Pipeline {
    server: String,
    token: String,
}

impl Pipeline {
    async fn of(app: &TestApp, teams: &[&str]) -> Self {
        Self::with_key(app, json!({"name": "ci", "scope": "publish", "teams": teams})).await
    }

    async fn with_key(app: &TestApp, key: Value) -> Self {
        let key = app.admin.post("/api/v1/admin/keys", key).await.expect(200);
        Self { server: app.base.clone(), token: key["token"].as_str().unwrap().to_owned() }
    }

    /// Asserts the exit status, and returns both outputs.
    async fn run(&self, status: i32, arguments: &[&str]) -> String {
        let mut command = agentdex();
        command.args(arguments).args(["--server", &self.server, "--token", &self.token]);
        let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{text}");
        text
    }

    async fn sync(&self, status: i32, lines: &[&str], options: &[&str]) -> String {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.join("\r\n")).unwrap();
        self.run(status, &[&["sync", file.path().to_str().unwrap()], options].concat()).await
    }
}

#[track_caller]
fn assert_says(output: String, phrase: &str) {
    assert!(output.contains(phrase), "{output}");
}

fn agents<const N: usize>(names: [&str; N]) -> ([Publisher; N], [String; N]) {
    let sites = names.map(Publisher::with_agent);
    let addresses = sites.each_ref().map(|site| site.address.to_string());
    (sites, addresses)
}

async fn named(app: &TestApp, name: &str) -> Value {
    app.found("").await;
    app.admin.get(&format!("/api/v1/agents?name={name}")).await.expect(200)["results"][0].clone()
}

#[tokio::test]
async fn one_teams_key_adds_removes_and_adds_again() {
    let app = TestApp::start_with(|config| config.settings.public_url.set_path("/portal")).await;
    let (mut ours, theirs) =
        (Pipeline::of(&app, &["pay"]).await, Pipeline::of(&app, &["hr"]).await);
    ours.server += "/portal/";
    let ([site], [address]) = agents(["Billing"]);

    ours.run(0, &["add", &address, "--visibility=team", "--label=env=prod", "--label=tier:1"])
        .await;
    let id = named(&app, "Billing").await["id"].as_str().unwrap().to_owned();
    for command in ["search", "show"] {
        let output = ours.run(0, &[command, "Billing"]).await;
        assert!(
            output.contains("pay (team only)") && output.contains("env:prod, tier:1"),
            "{output}"
        );
    }
    assert_says(theirs.run(1, &["remove", &id]).await, "No listing that you can see");
    assert_says(theirs.run(1, &["add", &address, "--team=pay"]).await, "only for hr");

    // By then a deploy has usually stopped the agent.
    site.serve(CARD_PATH, Reply::status(503));
    assert_says(ours.run(0, &["remove", &site.url("/rpc")]).await, "removed  ");
    assert!(app.found("").await.is_empty());
    assert_says(ours.run(0, &["remove", &address, &id]).await, "already removed");

    site.serve(CARD_PATH, Reply::json(&site.card("Billing")));
    assert_says(ours.run(0, &["add", &address]).await, "added  ");
    let again = named(&app, "Billing").await;
    assert_eq!((&again["id"], &again["visibility"]), (&json!(id), &json!("team")));
    ours.run(0, &["remove", &format!("{}agents/{id}", ours.server)]).await;
}

#[tokio::test]
async fn the_operator_removes_a_listing_of_no_team_by_its_address() {
    let app = TestApp::start().await;
    let (_sites, [address]) = agents(["Billing"]);
    app.register(&address).await;
    Pipeline::of(&app, &["pay"]).await.run(1, &["remove", &address]).await;
    let operator = Pipeline { server: app.base.clone(), token: ADMIN_TOKEN.to_owned() };
    operator.run(0, &["remove", &address]).await;
    assert!(app.found("").await.is_empty());
    assert_says(operator.sync(2, &[&address], &[]).await, "with --team");
}

#[tokio::test]
async fn sync_makes_the_listings_equal_the_file_and_then_changes_nothing() {
    let app = TestApp::start().await;
    let team = Pipeline::of(&app, &["pay"]).await;
    let (_sites, [a, b, c]) = agents(["A", "B", "C"]);
    let private = format!("{a} --visibility team --label env:prod");
    assert_says(team.sync(0, &["# ours", &private, &b, &b], &[]).await, "pay: 2 added");

    let change = "1 added, 1 changed, 1 removed";
    assert_says(team.sync(0, &[&a, &c], &["--dry-run"]).await, change);
    assert_eq!(app.found("sort=name").await, ["A", "B"]);
    assert_says(team.sync(0, &[&a, &c], &[]).await, change);
    assert_eq!(app.found("sort=name").await, ["A", "C"]);
    let first = named(&app, "A").await;
    assert_eq!((&first["visibility"], &first["labels"]), (&json!("team"), &json!({})));

    let events = app.admin.get("/api/v1/events").await.text;
    assert_says(team.sync(0, &[&a, &c], &[]).await, "pay: 2 unchanged");
    assert_eq!(app.admin.get("/api/v1/events").await.text, events);

    // Another environment's file leaves these alone.
    assert_says(team.sync(0, &[&b], &["--label=env:staging"]).await, "pay: 1 added\n");
    assert_says(team.sync(0, &[], &["--allow-empty"]).await, "pay: 3 removed");
}

#[tokio::test]
async fn a_wrong_file_or_an_agent_that_is_down_removes_nothing_that_should_stay() {
    let app = TestApp::start().await;
    let team = Pipeline::of(&app, &["pay"]).await;
    let (sites, [a, b, c]) = agents(["A", "B", "C"]);
    team.sync(0, &[&a, &b, &c], &[]).await;

    assert_says(team.sync(2, &["# nothing", ""], &[]).await, "--allow-empty");
    assert_says(team.sync(2, &["agents:", &format!("  - url: {a}")], &[]).await, "line 1");
    assert_says(team.sync(2, &[&a, &format!("{a} --label a:b")], &[]).await, "other options");
    assert_says(team.sync(1, &[&a, &b, &format!("{c}/typo")], &[]).await, "1 kept, 1 refused");
    assert_eq!(app.found("sort=name").await, ["A", "B", "C"]);

    sites[0].stop().await;
    let output = team.sync(0, &[&format!("{a} --visibility team"), &b], &[]).await;
    assert_says(output, "1 kept, 1 removed, 1 unchanged");
    assert_eq!(app.found("sort=name").await, ["A", "B"]);
    assert_eq!(named(&app, "A").await["visibility"], "team");
}

#[tokio::test]
async fn sync_leaves_other_teams_and_kubernetes_alone() {
    let app = TestApp::start().await;
    let both = Pipeline::of(&app, &["pay", "hr"]).await;
    let (sites, [theirs, managed, ours]) = agents(["Theirs", "Managed", "Ours"]);
    both.run(0, &["add", &theirs, "--team=hr"]).await;
    let request =
        json!({"url": managed, "team": "pay", "labels": {"agentdex/service": "pay/billing"}});
    app.admin.post("/api/v1/agents", request).await.expect(201);
    let alias = sites[2].serve("/alias", Reply::moved(&sites[0].url(CARD_PATH)));

    assert_says(both.sync(2, &[&ours], &[]).await, "with --team");
    assert_says(both.sync(0, &[&ours], &["--team=pay"]).await, "pay: 1 added\n");
    let output = both.sync(1, &[&ours, &theirs, &alias, &managed], &["--team=pay"]).await;
    assert_says(output, "2 refused, 1 skipped, 1 unchanged");
    assert_says(both.run(1, &["remove", &managed]).await, "Service pay/billing");

    assert_eq!(named(&app, "Theirs").await["team"], "hr");
    assert_eq!(named(&app, "Managed").await["labels"], json!({"agentdex/service": "pay/billing"}));
}

#[tokio::test]
async fn a_file_takes_no_listing_from_another_environment_or_team() {
    let app = TestApp::start().await;
    let (team, other) = (Pipeline::of(&app, &["pay"]).await, Pipeline::of(&app, &["hr"]).await);
    let (_sites, [a]) = agents(["A"]);
    team.sync(0, &[&a], &["--label=env:prod"]).await;
    assert_says(team.sync(1, &[&a], &["--label=env:staging"]).await, "the label env:prod");
    assert_eq!(named(&app, "A").await["labels"], json!({"env": "prod"}));
    for options in [&["--dry-run"][..], &[]] {
        assert_says(other.sync(1, &[&a], options).await, "The team pay manages");
    }
    assert_says(team.run(1, &["add", &a, "--label=agentdex/service:pay/a"]).await, "Kubernetes");
}

#[tokio::test]
async fn a_line_does_not_give_its_options_to_another_lines_listing() {
    let (app, gateway) = (TestApp::start().await, Publisher::start());
    let (team, root) = (Pipeline::of(&app, &["pay"]).await, gateway.url("/"));
    let payroll = gateway.serve("/pay/card.json", Reply::json(&card("Payroll", &root)));
    let alias = gateway.serve("/alias", Reply::moved(&payroll));
    let hidden = format!("{payroll} --visibility team");
    team.sync(0, &[&hidden], &[]).await;

    let [front, alias] = [&root, &alias].map(|url| format!("{url} --visibility everyone"));
    gateway.serve(CARD_PATH, Reply::status(500));
    assert_says(team.sync(1, &[&hidden, &front], &[]).await, "1 refused, 1 unchanged");
    assert_says(team.sync(1, &[&hidden, &alias], &[]).await, "also on line 1");
    gateway.serve(CARD_PATH, Reply::json(&card("Front", &root)));
    assert_says(team.sync(0, &[&hidden, &front], &[]).await, "1 added, 1 unchanged");
    assert_eq!(named(&app, "Payroll").await["visibility"], "team");
}

#[tokio::test]
async fn neither_an_alias_nor_a_shared_endpoint_opens_a_teams_listing() {
    let (app, gateway) = (TestApp::start().await, Publisher::start());
    let (team, root) = (Pipeline::of(&app, &["pay"]).await, gateway.url("/"));
    let payroll = gateway.serve("/pay/card.json", Reply::json(&card("Payroll", &root)));
    let [one, other] = ["/one", "/other"].map(|path| gateway.serve(path, Reply::moved(&payroll)));
    let [hidden, one] = [&payroll, &one].map(|url| format!("{url} --visibility team"));
    let [other, front] = [&other, &root].map(|url| format!("{url} --visibility everyone"));
    for dry in [&["--dry-run"][..], &[]] {
        assert_says(team.sync(1, &[&hidden, &other], dry).await, "pay: 2 refused");
    }
    team.sync(0, &[&hidden], &[]).await;
    gateway.serve(CARD_PATH, Reply::status(500));
    for dry in [&["--dry-run"][..], &[]] {
        assert_says(team.sync(1, &[&one, &other], dry).await, "pay: 2 refused");
        assert_says(team.sync(1, &[&front], dry).await, "to everyone, give that address");
    }
    assert_eq!(named(&app, "Payroll").await["visibility"], "team");
    gateway.serve(CARD_PATH, Reply::json(&card("Front", &root)));
    for dry in [&["--dry-run"][..], &[]] {
        assert_says(team.sync(0, &[&front], dry).await, "pay: 1 added, 1 removed");
    }
}

#[tokio::test]
async fn a_dry_run_says_what_the_run_does_with_a_confined_key_and_for_the_operator() {
    let app = TestApp::start().await;
    let key =
        json!({"name": "ci", "scope": "publish", "teams": ["pay"], "labels": {"env": "prod"}});
    let confined = Pipeline::with_key(&app, key).await;
    let operator = Pipeline { server: app.base.clone(), token: ADMIN_TOKEN.to_owned() };
    let (_sites, [ours, nobodys]) = agents(["Ours", "Nobodys"]);
    confined.sync(0, &[&ours], &[]).await;
    app.register(&nobodys).await;
    app.found("").await;
    for dry in [&["--dry-run"][..], &[]] {
        assert_says(confined.sync(0, &[&ours], dry).await, "pay: 1 unchanged");
        let options = [dry, &["--team=hr"]].concat();
        assert_says(operator.sync(0, &[&nobodys], &options).await, "hr: 1 changed");
    }
}
