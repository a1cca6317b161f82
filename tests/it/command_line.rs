//! `serve`, `demo` and `add` as their users run them.

use clap::CommandFactory;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{ADMIN_TOKEN, Process, Publisher, Reply, User, agentdex, eventually};

#[tokio::test]
async fn serve_makes_a_private_admin_token_once_and_keeps_a_second_process_out() {
    let folder = TempDir::new().unwrap();
    let serve = || {
        let mut command = agentdex();
        command.current_dir(folder.path()).args(["serve", "--listen=127.0.0.1:0"]);
        command.envs([("AGENTDEX_NO_SEMANTIC", "1"), ("AGENTDEX_ONLY_ALLOWED", "true")]);
        command
    };
    drop(Process::run(serve()));
    let file = folder.path().join("agentdex-data/admin-token");
    let token = std::fs::read_to_string(&file).unwrap();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&file.metadata().unwrap().permissions()) & 0o077,
        0
    );

    let again = Process::run(serve());
    User::anonymous(&again.admin.base)
        .with_token(token.trim())
        .get("/api/v1/admin/keys")
        .await
        .expect(200);
    assert!(
        String::from_utf8(serve().output().unwrap().stderr).unwrap().contains("another agentdex")
    );
}

#[tokio::test]
async fn the_demo_lists_and_probes_its_agents_and_lets_strangers_reach_nothing_else() {
    let mut command = agentdex();
    command.args(["demo", "--listen=127.0.0.1:0", "--no-semantic", "--log=error"]);
    // A killed demo cannot remove its own folder.
    let folder = TempDir::new().unwrap();
    command.env("TMPDIR", folder.path());
    let demo = Process::run(command);
    let visitor = User::anonymous(&demo.admin.base);
    let page =
        async |query: &str| visitor.get(&format!("/api/v1/agents?{query}")).await.expect(200);
    assert!(page("").await["total"].as_u64().unwrap() >= 12);
    for query in
        ["verified=true", "signature=invalid", "signature=unsigned", "protocol=0.3", "protocol=1.0"]
    {
        assert_ne!(page(query).await["total"], 0, "{query}");
    }
    eventually("agents are probed", async || {
        page("health=up").await["total"].as_u64().unwrap() >= 8
    })
    .await;
    visitor.submit(page("").await["results"][0]["cardUrl"].as_str().unwrap()).await.expect(200);
    visitor.submit(&Publisher::with_agent("Neighbour").url("")).await.expect(422);
}

#[tokio::test]
async fn add_reports_the_outcome_of_each_line() {
    let (folder, site) = (TempDir::new().unwrap(), Publisher::with_agent("Bulk \u{1b}[31m"));
    let registry = Process::serve(folder.path(), &[]);
    let list = folder.path().join("list.txt");
    std::fs::write(&list, format!("# ours\r\n\r\n{}\r\n{}\r\n", site.address, site.url("/typo")))
        .unwrap();
    let add = |extra: &[&str]| {
        let output = agentdex()
            .args([
                "add",
                "--server",
                &registry.admin.base,
                "--token",
                ADMIN_TOKEN,
                "--jobs=1",
                "--file",
            ])
            .arg(&list)
            .args(extra)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    let text = add(&[]);
    assert!(
        text.starts_with("added      line 3")
            && text.contains("refused    line 4")
            && !text.contains('\u{1b}'),
        "{text}"
    );
    let outcomes: Vec<Value> = add(&["--json"])
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["outcome"].clone())
        .collect();
    assert_eq!(outcomes, ["refreshed", "refused"]);
}

#[test]
fn add_takes_no_redirect_for_a_registration_and_sends_the_admin_token_to_no_proxy() {
    let (front, proxy) = (Publisher::start(), Publisher::start());
    let page = front.serve("/page", Reply::json(&serde_json::json!({"results": []})));
    front.serve("/api/v1/agents", Reply::moved(&page));
    let mut add = agentdex();
    add.args(["add", &front.url(""), "--server", &front.url("")]);
    add.env("AGENTDEX_ADMIN_TOKEN", ADMIN_TOKEN).env("HTTP_PROXY", proxy.url(""));
    let output = add.env_remove("NO_PROXY").env_remove("no_proxy").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("redirects to"));
    assert!(proxy.requests("/api/v1/agents").is_empty());
}

#[test]
fn every_argument_has_help_and_every_setting_its_variable() {
    let cli = agentdex::cli::Cli::command();
    cli.clone().debug_assert();
    for command in cli.get_subcommands() {
        for argument in command.get_arguments() {
            let name = argument.get_id().as_str();
            assert!(argument.get_help().is_some(), "{name}");
            if command.get_name() == "serve" {
                // Every client of Hugging Face reads the same variable.
                let variable = match name {
                    "model_hub" => "HF_ENDPOINT".to_owned(),
                    _ => format!("AGENTDEX_{}", name.to_uppercase()),
                };
                assert_eq!(argument.get_env(), Some(variable.as_ref()));
            }
        }
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let mistakes: [&[&str]; 8] = [
        &["serve", "--log=a=b=c"],
        &["serve", "--admin-token=pässword"],
        &["backup", "file", "--database-url=agentdex.db"],
        &["serve", "--allow=10.0.0.0/99"],
        &["serve", "--refresh-interval=30"],
        &["serve", "--admin-token="],
        &["add"],
        &["add", "--file=no-such-file"],
    ];
    let folder = TempDir::new().unwrap();
    for arguments in mistakes {
        // Should a mistake be accepted, `serve` fails to listen instead of running for ever.
        let mut command = agentdex();
        command.current_dir(folder.path()).args(arguments).env("AGENTDEX_LISTEN", "nowhere");
        assert_eq!(command.output().unwrap().status.code(), Some(2), "{arguments:?}");
    }
}
