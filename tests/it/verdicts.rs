//! A probe's verdict agrees with what a caller would meet, and says what to fix.

use agentdex::card::Surroundings;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

fn error(code: i64, message: &str) -> Reply {
    Reply::json(&json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}}))
}

/// A listed agent after one probe.
struct Probed {
    app: TestApp,
    id: String,
    listing: Value,
}

impl Probed {
    /// Lists the site's card, with these members in its interface.
    async fn with(site: &Publisher, interface: Value) -> Self {
        let mut card = site.card("Sky");
        for (name, value) in interface.as_object().unwrap() {
            card["supportedInterfaces"][0][name] = value.clone();
        }
        Self::card(site, &card).await
    }

    async fn card(site: &Publisher, card: &Value) -> Self {
        let app = TestApp::start().await;
        let id = app.register(&site.serve(CARD_PATH, Reply::json(card))).await;
        app.crawl().await;
        Self { listing: app.listing(&id).await, app, id }
    }

    async fn refresh(&mut self) {
        self.app.refresh().await;
        self.listing = self.app.listing(&self.id).await;
    }

    #[track_caller]
    fn assert(&self, status: &str, evidence: &str) {
        let health = &self.listing["health"];
        assert!(
            health["status"] == status && health["evidence"].to_string().contains(evidence),
            "{health}"
        );
    }

    fn finding(&self, code: &str) -> Option<&str> {
        let mut findings = self.listing["findings"].as_array().unwrap().iter();
        findings.find(|it| it["code"] == code)?["message"].as_str()
    }

    /// The interface that routing offers, or null.
    async fn offered(&self, filters: Value) -> Value {
        let request = json!({"task": "weather forecast", "filters": filters});
        self.app.post("/api/v1/route", request).await.expect(200)["candidates"][0]["interface"]
            .clone()
    }

    async fn page(&self) -> String {
        self.app.get(&format!("/agents/{}", self.id)).await.text
    }
}

#[tokio::test]
async fn a_site_that_refuses_every_path_is_switched_off_and_not_protected() {
    let site = Publisher::with_agent("Sky");
    let mut agent = Probed::with(&site, json!({})).await;
    for status in [402, 403] {
        site.serve(CARD_PATH, Reply::json(&site.card("Sky")));
        site.serve("/rpc", Reply::bytes("No").with_status(status));
        agent.refresh().await;
        agent.assert("auth-required", "asks for");
        assert_eq!(agent.offered(json!({"auth": "none"})).await, Value::Null);

        site.serve(CARD_PATH, Reply::status(status));
        agent.refresh().await;
        agent.assert("broken", "switched off");
        assert_eq!(agent.offered(json!({})).await, Value::Null);
    }
}

#[tokio::test]
async fn each_answer_gets_the_status_that_a_caller_would_find() {
    let site = Publisher::with_agent("Sky");
    let mut agent = Probed::with(&site, json!({})).await;
    let page = || Reply::bytes("<html>No</html>").with_status(403);
    let answers = [
        (page().header("cf-mitigated", "challenge"), "broken", "Exempt the endpoint's path"),
        (Reply::status(429).header("x-vercel-mitigated", "challenge"), "broken", "from Vercel"),
        (page(), "broken", "static site"),
        (error(-32603, "connection refused"), "broken", "database"),
        (Reply::status(302).header("location", "/login"), "broken", "/login"),
        (error(-32603, "Task not found"), "up", "no such task"),
        (error(-31401, "no"), "auth-required", "credential"),
        (error(-31403, "no"), "auth-required", "credential"),
    ];
    for (reply, status, evidence) in answers {
        site.serve("/rpc", reply);
        agent.refresh().await;
        agent.assert(status, evidence);
        assert_eq!(agent.offered(json!({})).await.is_null(), status == "broken", "{evidence}");
    }
    let uptime = agent.app.get(&format!("/api/v1/agents/{}/uptime", agent.id)).await.expect(200);
    assert_eq!((uptime["last7Days"]["uptime"].as_f64().unwrap() * 9.0).round(), 4.0);
}

#[tokio::test]
async fn an_agent_with_no_task_lookup_is_up_if_it_knows_how_to_take_a_message() {
    let site = Publisher::start();
    site.serve("/rpc", error(-32601, "Method not found"));
    let mut agent = Probed::with(&site, json!({})).await;
    agent.assert("broken", "did not know");

    site.serve("/rpc SendMessage", error(-32602, "Invalid params"));
    agent.refresh().await;
    agent.assert("up", "cannot look a task up");
    assert!(agent.finding("no-task-lookup").is_some());

    // One that takes anything for a message gets one such request, ever.
    site.serve("/rpc SendMessage", Reply::json(&json!({"result": {"message": {"parts": []}}})));
    agent.refresh().await;
    site.serve("/rpc SendMessage", error(-32601, "Never asked"));
    agent.refresh().await;
    assert!(agent.finding("accepts-invalid-message").is_some());
}

#[tokio::test]
async fn a_missing_lookup_is_told_from_a_failing_one_whatever_the_form_of_the_error() {
    let site = Publisher::start();
    site.serve("/rpc SendMessage", error(-32602, "Invalid params"));
    let mut agent = Probed::with(&site, json!({})).await;
    for (reply, status, evidence) in [
        (Reply::json(&json!({"error": "Unsupported method"})), "up", "cannot look a task up"),
        (error(-32603, "Error in method GetTask: connection refused"), "broken", "database"),
        (Reply::json(&json!({"detail": []})).with_status(422), "up", "cannot look a task up"),
    ] {
        site.serve("/rpc", reply);
        agent.refresh().await;
        agent.assert(status, evidence);
    }
}

#[tokio::test]
async fn a_login_page_is_never_offered_as_the_endpoint() {
    let (site, provider) = (Publisher::start(), Publisher::start());
    site.serve("/rpc", Reply::redirect(&provider.serve("/oauth2/authorize", Reply::status(401))));
    Probed::with(&site, json!({})).await.assert("broken", "login page");

    let mut card = site.card("Sky");
    card["securitySchemes"] = json!({"key": {"httpAuthSecurityScheme": {"scheme": "bearer"}}});
    let agent = Probed::card(&site, &card).await;
    agent.assert("auth-required", "login page");
    assert_eq!(agent.offered(json!({})).await["url"], site.url("/rpc"));
    assert!(provider.requests("/oauth2/authorize").is_empty());
}

#[tokio::test]
async fn the_layouts_of_agno_and_python_a2a_are_up_with_a_finding() {
    let site = Publisher::start();
    let invalid = Reply::json(&json!({"detail": "Invalid A2A request"})).with_status(400);
    let url = site.serve("/v1/message:stream", invalid);
    let agno = Probed::with(&site, json!({"url": url, "protocolVersion": "0.3"})).await;
    agno.assert("up", "sends a message");
    assert!(agno.finding("operation-endpoint").is_some());
    assert!(agno.page().await.contains("/v1/message:send"));

    site.serve("/rpc", Reply::json(&json!({"role": "agent", "parts": []})).with_status(500));
    site.serve("/rpc/tasks/get", error(-32000, "Task not found: 1").with_status(404));
    let other = Probed::with(&site, json!({"protocolVersion": "0.3"})).await;
    other.assert("up", "python-a2a");
    assert_eq!(other.offered(json!({"protocol": "0.3"})).await, Value::Null);
    assert!(site.requests("/rpc/tasks/send").is_empty());
}

#[tokio::test]
async fn an_agent_is_routed_and_relayed_on_the_interface_that_works() {
    let (site, dead) = (Publisher::with_agent("Sky"), Publisher::start());
    dead.stop().await;
    let mut card = site.card("Sky");
    let working = card["supportedInterfaces"][0].clone();
    card["supportedInterfaces"] = json!([dead.card("Sky")["supportedInterfaces"][0], working]);
    card["capabilities"] = json!({"extensions": [{"uri": "urn:needed", "required": true}]});
    let mut agent = Probed::card(&site, &card).await;
    assert_eq!(agent.offered(json!({})).await, working);
    agent.refresh().await;
    assert_eq!(agent.listing["health"]["interfaces"][0]["status"], "down");

    let answer = json!({"result": {"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Rain"}]}}});
    site.serve("/rpc SendMessage", Reply::json(&answer));
    let path = format!("/api/v1/agents/{}/messages", agent.id);
    agent.app.admin.post(&path, json!({"text": "Hi"})).await.expect(200);
    assert_eq!(site.requests("/rpc").last().unwrap().get("a2a-extensions").unwrap(), "urn:needed");
    assert_eq!(agent.page().await.matches("A2A-Extensions").count(), 3);
}

#[tokio::test]
async fn a_redirected_endpoint_is_reported_and_offered_at_its_final_url() {
    let (site, elsewhere) = (Publisher::start(), Publisher::with_agent("Other"));
    for (status, to) in
        [(307, site.serve("/rpc/", Reply::task_not_found())), (308, elsewhere.url("/rpc"))]
    {
        site.serve("/rpc", Reply::status(status).header("location", &to));
        let agent = Probed::with(&site, json!({})).await;
        assert!(agent.finding("endpoint-redirects").unwrap().contains(&to));
        assert_eq!(agent.offered(json!({})).await["url"], to);
        assert!(agent.page().await.contains(&format!("curl --globoff &#39;{to}&#39;")));

        let before = elsewhere.requests("/rpc").len();
        let message = json!({"text": "Hi", "credential": "secret"});
        agent.app.admin.post(&format!("/api/v1/agents/{}/messages", agent.id), message).await;
        assert_eq!(elsewhere.requests("/rpc").len(), before);
    }
}

#[tokio::test]
async fn a_redirect_leads_no_caller_past_the_operators_approval() {
    let (site, elsewhere) = (Publisher::with_agent("Sky"), Publisher::with_agent("Other"));
    let Probed { app, id, .. } = Probed::with(&site, json!({})).await;
    let app = app.restart_with(|config| config.settings.require_approval = true).await;
    site.serve("/rpc", Reply::status(308).header("location", &elsewhere.url("/rpc")));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["health"]["status"], "broken");
}

#[tokio::test]
async fn a_rest_server_under_v1_is_told_by_its_errors_what_to_declare() {
    let current =
        json!({"error": {"code": 404, "status": "NOT_FOUND", "message": "Task not found"}});
    let older = json!({"message": "Task not found"});
    for (body, path, declared, code, offered) in [
        (&current, "", "1.0", "endpoint-path-mismatch", ("/v1", "1.0")),
        (&older, "", "1.0", "endpoint-version-mismatch", ("", "0.3")),
        (&older, "/v1", "0.3", "endpoint-path-mismatch", ("", "0.3")),
    ] {
        let site = Publisher::start();
        site.serve("/v1/tasks/*", Reply::json(body).with_status(404));
        let interface = json!({"url": site.url(path), "protocolBinding": "HTTP+JSON", "protocolVersion": declared});
        let agent = Probed::with(&site, interface).await;
        let mismatches = agent.listing["findings"].to_string().matches("-mismatch").count();
        assert!(agent.finding(code).is_some() && mismatches == 1, "{}", agent.listing["findings"]);
        let interface = agent.offered(json!({})).await;
        assert_eq!(
            json!([interface["url"], interface["protocolVersion"]]),
            json!([site.url(offered.0), offered.1])
        );
    }
}

#[tokio::test]
async fn pages_filters_and_candidates_follow_the_version_that_is_spoken() {
    let site = Publisher::with_agent("Sky");
    site.serve("/rpc tasks/get", error(-32601, "Method not found"));
    let agent = Probed::with(&site, json!({"protocolVersion": "0.3"})).await;
    assert_eq!(agent.offered(json!({})).await["protocolVersion"], "1.0");
    assert!(agent.app.found("protocol=0.3").await.is_empty());
    assert_eq!(agent.app.found("protocol=1.0").await, ["Sky"]);
    let page = agent.page().await;
    assert!(page.contains("No standard interface speaks") && !page.contains("message/send"));
}

/// Serves gRPC with no TLS. One method gets `status`, and any other UNIMPLEMENTED.
async fn grpc_server(
    method: &'static str,
    status: &'static str,
) -> (String, tokio::task::JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move |socket| async move {
        let mut connection = h2::server::handshake(socket).await.ok()?;
        while let Some(Ok((request, mut response))) = connection.accept().await {
            let status = if request.uri().path() == method { status } else { "12" };
            let mut trailers = hyper::HeaderMap::new();
            trailers.insert("grpc-status", status.parse().unwrap());
            response
                .send_response(hyper::Response::new(()), false)
                .ok()?
                .send_trailers(trailers)
                .ok()?;
        }
        Some(())
    };
    let server = tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket));
        }
    });
    (address, server)
}

#[tokio::test]
async fn a_grpc_agent_is_probed_over_grpc() {
    const CURRENT: &str = "/lf.a2a.v1.A2AService/GetTask";
    for (method, code, status, finding) in [
        (CURRENT, "5", "up", None),
        (CURRENT, "16", "auth-required", None),
        (CURRENT, "13", "broken", None),
        ("/a2a.v1.A2AService/GetTask", "5", "up", Some("endpoint-version-mismatch")),
        ("/lf.a2a.v1.A2AService/SendMessage", "13", "up", Some("no-task-lookup")),
        ("/other.Service/Call", "0", "broken", None),
    ] {
        let ((address, server), site) = (grpc_server(method, code).await, Publisher::start());
        let agent = Probed::with(&site, json!({"url": address, "protocolBinding": "GRPC"})).await;
        agent.assert(status, "gRPC");
        assert!(finding.is_none_or(|code| agent.finding(code).is_some()), "{method}");
        server.abort();
        _ = server.await;
        let recheck =
            agent.app.post(&format!("/api/v1/agents/{}/recheck", agent.id), json!({})).await;
        assert_eq!(recheck.expect(200)["health"]["status"], "down");
    }
}

#[test]
fn each_url_that_an_sdk_cannot_call_gets_a_warning() {
    let served = "https://agent.example.com/.well-known/agent-card.json".parse().unwrap();
    for (url, card_url, expected) in [
        ("http://agent.example.com/a2a", Some(&served), "X-Forwarded-Proto"),
        ("http://other.example.com/a2a", Some(&served), "unprotected"),
        ("/a2a", None, "is relative"),
        ("/a2a", Some(&served), "is relative"),
        ("https://agent.example.com/v1/message:stream", None, "one operation"),
        ("https://agent.example.com/.well-known/agent.json", None, "address of a card"),
        ("http://0.0.0.0:8000/", None, "to listen on"),
    ] {
        let text = crate::support::card("Sky", url).to_string();
        let document = agentdex::card::parse(text.as_bytes()).unwrap();
        let report =
            agentdex::card::read(&document, Surroundings { card_url, ..Surroundings::ANYWHERE });
        let finding = report.verdict.findings.iter().find(|it| it.message.contains(expected));
        let found = finding.map(|it| (it.severity.as_str(), it.pointer.as_str()));
        assert_eq!(found, Some(("warning", "/supportedInterfaces/0/url")), "{url}");
    }
}
