//! Kubernetes as a source, against a fake API server. `.ci/checks/kubernetes.sh` uses a real one.

use std::time::Duration;

use agentdex::app::Config;
use agentdex::registry::kubernetes::KubernetesSource;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, eventually};

const ALL: &str = "/api/v1/services";
const WATCH: &str =
    "/api/v1/services?watch=true&allowWatchBookmarks=true&resourceVersion=7&timeoutSeconds=60";
const ONE: &str = "/api/v1/namespaces/pay/services";

/// An API server, and the pod behind the Service `pay/billing`.
struct Cluster {
    api: Publisher,
    pod: Publisher,
    token: NamedTempFile,
}

impl Cluster {
    fn new() -> Self {
        let token = NamedTempFile::new().unwrap();
        std::fs::write(&token, "first\n").unwrap();
        let cluster =
            Self { api: Publisher::start(), pod: Publisher::with_agent("Billing"), token };
        cluster.api.serve(WATCH, Reply::bytes(""));
        cluster.has(&[cluster.service()]);
        cluster
    }

    fn service(&self) -> Value {
        json!({
            "metadata": {"namespace": "pay", "name": "billing", "resourceVersion": "7", "labels": {"env": "prod"}},
            "spec": {
                "selector": {"app": "billing"},
                "ports": [{"port": self.pod.address.port(), "appProtocol": "kgateway.dev/a2a"}],
            },
        })
    }

    fn card_url(&self) -> String {
        format!("http://billing.pay.svc.test:{}{CARD_PATH}", self.pod.address.port())
    }

    /// Sets the Services, and ends the watch as one that has fallen behind, so they are listed afresh.
    fn has(&self, services: &[Value]) {
        let list =
            json!({"kind": "ServiceList", "metadata": {"resourceVersion": "7"}, "items": services});
        self.answers(Reply::json(&list));
        self.sends(json!({"type": "ERROR", "object": {"code": 410}}));
    }

    fn answers(&self, reply: Reply) {
        self.api.serve(ALL, reply.clone());
        self.api.serve(ONE, reply);
    }

    fn sends(&self, event: Value) {
        self.api.serve(WATCH, Reply::bytes(format!("{event}\n")));
    }

    fn configure(&self, config: &mut Config, more: &str) {
        let (server, token) = (self.api.url(""), self.token.path());
        let table =
            format!("server = '{server}'\ntoken_file = {token:?}\ncluster_domain = 'test'\n{more}");
        config.settings.kubernetes = Some(toml::from_str(&table).unwrap());
    }

    async fn registry(&self, more: &str) -> TestApp {
        self.reachable_from(TestApp::start_with(|config| self.configure(config, more)).await)
    }

    fn reachable_from(&self, app: TestApp) -> TestApp {
        app.dns.addresses.lock().insert("billing.pay.svc.test".into(), self.pod.address.ip());
        app
    }
}

fn source(app: &TestApp) -> &KubernetesSource {
    app.node.registry.kubernetes.as_ref().unwrap()
}

/// Does one round of each job, and returns the operator's view.
async fn follow(app: &TestApp) -> Value {
    let source = source(app);
    let _shown_in_the_status = source.watches()[0].follow().await;
    let _shown_in_the_listings = source.reconcile().await;
    for wanted in source.take_due(10) {
        source.list(&wanted).await;
    }
    app.admin.get("/api/v1/admin/kubernetes").await.expect(200)
}

async fn listing(app: &TestApp) -> Value {
    app.listing(follow(app).await["services"][0]["agentId"].as_str().expect("it is listed")).await
}

async fn problem(app: &TestApp) -> String {
    follow(app).await["services"][0]["problem"].as_str().expect("it has a problem").to_owned()
}

#[tokio::test]
async fn a_listing_follows_its_service_and_comes_back_with_it() {
    let cluster = Cluster::new();
    let app = cluster.registry("teams.pay = 'Payments'").await;
    let first = listing(&app).await;
    assert_eq!(
        (&first["team"], &first["cardUrl"]),
        (&json!("payments"), &json!(cluster.card_url()))
    );
    assert_eq!(first["labels"], json!({"agentdex/service": "pay/billing", "env": "prod"}));
    app.get("/api/v1/admin/kubernetes").await.expect(401);

    cluster.has(&[]);
    std::fs::write(&cluster.token, "second").unwrap();
    assert_eq!(follow(&app).await["services"], json!([]));
    assert!(app.found("").await.is_empty());
    let latest = cluster.api.requests(ALL).pop().unwrap();
    assert_eq!(latest.get("authorization").unwrap(), "Bearer second");

    cluster.sends(json!({"type": "ADDED", "object": cluster.service()}));
    assert_eq!(listing(&app).await["id"], first["id"]);
    assert_eq!(app.found("").await, ["Billing"]);
}

#[tokio::test]
async fn a_service_hides_its_listing_also_while_its_pod_is_down() {
    let cluster = Cluster::new();
    let app = cluster.registry("labels = []").await;
    let path = format!("/api/v1/agents/{}", listing(&app).await["id"].as_str().unwrap());
    assert_eq!(app.get(&path).await.expect(200)["labels"]["env"], Value::Null);

    cluster.pod.stop().await;
    let mut service = cluster.service();
    service["metadata"]["annotations"] = json!({"agentdex/visibility": "team"});
    cluster.has(&[service]);
    follow(&app).await;
    app.get(&path).await.expect(404);
    assert_eq!(app.found("").await, ["Billing"]);
}

#[tokio::test]
async fn a_failing_api_server_removes_nothing_and_a_restart_forgets_nothing() {
    let cluster = Cluster::new();
    let app = cluster.registry("").await;
    listing(&app).await;
    // The watch alone is not believed: this node may be behind another.
    cluster.sends(json!({"type": "DELETED", "object": cluster.service()}));
    follow(&app).await;
    assert_eq!(app.found("").await, ["Billing"]);

    let app = app.restart_with(|config| cluster.configure(config, "")).await;
    let forbidden = Reply::json(&json!({"message": "services is forbidden"})).with_status(403);
    for (reply, expected) in [
        (forbidden, "services is forbidden"),
        (Reply::status(404), "404"),
        (Reply::json(&json!({"items": []})), "not a list of Services"),
    ] {
        cluster.answers(reply);
        let status = follow(&app).await;
        assert!(status["problems"][0].as_str().unwrap().contains(expected), "{status}");
        assert!(app.get("/metrics").await.text.contains("agentdex_kubernetes_up 0"));
        assert_eq!(app.found("").await, ["Billing"]);
    }

    cluster.has(&[]);
    assert_eq!(follow(&app).await["problems"], json!([]));
    assert!(app.found("").await.is_empty());
}

#[tokio::test]
async fn a_pod_that_is_not_ready_is_tried_again() {
    let cluster = Cluster::new();
    cluster.pod.serve(CARD_PATH, Reply::status(503));
    let app = cluster.registry("").await;
    assert!(problem(&app).await.contains("503"));
    assert!(app.admin.get("/admin").await.text.contains("Kubernetes needs attention"));
    assert!(app.admin.get("/admin/sources").await.text.contains("HTTP status 503"));

    cluster.pod.serve(CARD_PATH, Reply::json(&cluster.pod.card("Billing")));
    eventually("it is listed", async || {
        tokio::time::sleep(Duration::from_millis(500)).await;
        follow(&app).await["services"][0]["agentId"].is_string()
    })
    .await;
}

#[tokio::test]
async fn a_services_author_cannot_point_the_registry_elsewhere() {
    let (cluster, elsewhere) = (Cluster::new(), Publisher::with_agent("Elsewhere"));
    let app = cluster.registry("").await;
    let id = listing(&app).await["id"].as_str().unwrap().to_owned();

    cluster.pod.serve(CARD_PATH, Reply::moved(&elsewhere.url(CARD_PATH)));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["cardUrl"], cluster.card_url());

    for spec in [json!({"type": "ExternalName"}), json!({"selector": {}})] {
        let mut service = cluster.service();
        service["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        cluster.has(&[service]);
        assert!(problem(&app).await.contains("selects pods"));
        assert!(app.found("").await.is_empty());
    }
    let app = cluster.registry("").await;
    cluster.has(&[cluster.service()]);
    assert!(problem(&app).await.contains("301"));
    assert!(elsewhere.requests(CARD_PATH).is_empty());
}

#[tokio::test]
async fn a_service_neither_takes_nor_removes_another_teams_listing() {
    let cluster = Cluster::new();
    let mut service = cluster.service();
    service["metadata"]["labels"] = json!({"team": "hr", "agentdex/service": "hr/billing"});
    cluster.has(&[service]);
    let app = cluster.registry("").await;
    let theirs = json!({"url": cluster.card_url(), "team": "hr"});
    let theirs = app.admin.post("/api/v1/agents", theirs).await.expect(201);

    assert!(problem(&app).await.contains("The team hr manages"));
    cluster.has(&[]);
    follow(&app).await;
    let now = app.listing(theirs["id"].as_str().unwrap()).await;
    assert_eq!((&now["team"], &now["state"]), (&json!("hr"), &json!("listed")));
}
