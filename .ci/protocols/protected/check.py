"""Lists agents behind nginx and tinyproxy. It runs in an empty folder, and leaves its logs there."""

import gzip
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import httpx

HERE = Path(__file__).parent
AGENTDEX = os.environ["AGENTDEX"]
# Each agent's path, and the skill that only its extended card has.
AGENTS = {"one/invoices": "chargebacks", "one/payroll": "bonuses", "three/taxes": "audits", "three/budgets": "layoffs"}
SECRETS = {name: secrets.token_hex(16) for name in ["token", "next_token", "proxy_password"]}
answers: list[bytes] = []


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


PORTS = {name: free_port() for name in ["protected", "other", "agent_1", "agent_0_3", "proxy", "registry"]}
ORIGIN = f"https://127.0.0.1:{PORTS['protected']}"


def eventually(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline, f"it never happened: {what}"
        time.sleep(0.2)


def is_listening(name: str) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", PORTS[name])) == 0


def certify(name: str, *extensions: str) -> None:
    """Writes NAME.pem and NAME.key. With no extension it is the authority, which signs the others."""
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    if extensions:
        command += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    command += [word for extension in extensions for word in ["-addext", extension]]
    subprocess.run([*command, "-keyout", f"{name}.key", "-out", f"{name}.pem"], check=True, capture_output=True)


def replace(name: str, text: str) -> None:
    Path("draft").write_text(text)
    Path("draft").rename(name)


def renew(identity: str, token: str) -> None:
    certify(identity, "extendedKeyUsage=clientAuth")
    key = Path(f"{identity}.key").read_text()
    SECRETS[identity] = key.splitlines()[2]
    replace("identity.pem", Path(f"{identity}.pem").read_text() + key)
    replace("cards.token", f"{SECRETS[token]}\n")


def configure() -> None:
    certify("ca")
    certify("server", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2")
    renew("registry", "token")
    nginx = (HERE / "nginx.conf").read_text()
    for name, value in (PORTS | SECRETS).items():
        nginx = nginx.replace(f"@{name}@", str(value))
    Path("nginx.conf").write_text(nginx)
    Path("tinyproxy.conf").write_text(
        f"Listen 127.0.0.1\nPort {PORTS['proxy']}\nLogLevel Connect\nBasicAuth registry {SECRETS['proxy_password']}\n"
    )
    # Only the first profile is whole. Each of the others lacks one thing more.
    settings = ['ca_file = "ca.pem"', 'client_identity_file = "identity.pem"', 'bearer_token_file = "cards.token"']
    teams = {"payments": settings, "tokenless": settings[:2], "nameless": settings[:1]}
    tables = [["[[fetch]]", 'hosts = ["127.0.0.0/8"]', f'team = "{team}"', *own] for team, own in teams.items()]
    Path("agentdex.toml").write_text("\n".join(line for table in tables for line in table))


def start_servers(stack: ExitStack) -> None:
    proxy = f"http://registry:{SECRETS['proxy_password']}@127.0.0.1:{PORTS['proxy']}"
    serve = "serve --data-dir data --config agentdex.toml --no-semantic --log trace --only-allowed --allow 127.0.0.0/8"
    commands = {
        "agent_1": [sys.executable, HERE / "agent_1.py", PORTS["agent_1"], ORIGIN],
        "agent_0_3": [os.environ["PYTHON_0_3"], HERE / "agent_0_3.py", PORTS["agent_0_3"], ORIGIN],
        "protected": ["nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"],
        "proxy": ["tinyproxy", "-d", "-c", "tinyproxy.conf"],
        "registry": [AGENTDEX, *serve.split(), "--listen", f"127.0.0.1:{PORTS['registry']}", "--proxy", proxy],
    }
    for name, command in commands.items():
        log = stack.enter_context(open(f"{name}.log", "w"))
        process = stack.enter_context(subprocess.Popen(list(map(str, command)), stdout=log, stderr=log))
        stack.callback(process.kill)
    eventually("every server listens", lambda: all(map(is_listening, commands)))


def caller(token: str | None) -> httpx.Client:
    return httpx.Client(
        base_url=f"http://127.0.0.1:{PORTS['registry']}/api/v1",
        headers={"Authorization": f"Bearer {token}"} if token else {},
        event_hooks={"response": [lambda response: answers.append(response.read())]},
        timeout=60,
        trust_env=False,
    )


def member(team: str) -> httpx.Client:
    key = {"name": team, "scope": "publish", "teams": [team]}
    return caller(caller(os.environ["AGENTDEX_ADMIN_TOKEN"]).post("/admin/keys", json=key).json()["token"])


def seen(host: str) -> list[dict]:
    return [json.loads(line) for line in Path(f"{host}.jsonl").read_text().splitlines()]


def routed(client: httpx.Client, skill: str) -> list[str]:
    answer = client.post("/route", json={"task": f"handle {skill}", "filters": {"skill": [skill]}})
    return [candidate["agentId"] for candidate in answer.raise_for_status().json()["candidates"]]


def register(client: httpx.Client, url: str, health: str) -> str:
    answer = client.post("/agents", json={"url": url, "team": "payments"})
    assert answer.status_code == 201, answer.text
    path = f"/agents/{answer.json()['id']}"
    eventually("a probe", lambda: client.get(path).json()["health"]["status"] != "unchecked")
    assert client.get(path).json()["health"]["status"] == health, client.get(path).json()["health"]
    return answer.json()["id"]


def check_agent(payments: httpx.Client, sales: httpx.Client, path: str, extra: str) -> str:
    agent = register(payments, f"{ORIGIN}/{path}", "up")
    eventually(f"{path} is routed", lambda: routed(sales, path.split("/")[1]) == [agent])
    eventually(f"{extra} is routed for the team", lambda: routed(payments, extra) == [agent])
    assert routed(sales, extra) == [] and extra not in sales.get(f"/agents/{agent}").text
    assert caller(None).get(f"/agents/{agent}").status_code == 404
    print(f"{path}: listed, up and routed, with the skill {extra} for its team alone")
    return agent


def check_refusals() -> None:
    for team, setting in [("sales", "ca_file"), ("nameless", "client_identity"), ("tokenless", "bearer_token_file")]:
        answer = member(team).post("/agents", json={"url": f"{ORIGIN}/one/invoices", "team": team})
        assert answer.status_code == 422 and setting in answer.json()["detail"], (team, answer.text)
    command = [AGENTDEX, "check", "--only-allowed", ORIGIN, "--proxy", f"127.0.0.1:{PORTS['proxy']}"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert "wants a valid user and password" in " ".join(report.split()), report


def check_nothing_is_lent(payments: httpx.Client, agent: str) -> None:
    # The console calls while the probe's connection, with its certificate, is still in a pool.
    payments.post(f"/agents/{agent}/recheck").raise_for_status()
    assert payments.post(f"/agents/{agent}/messages", json={"text": "Hello"}).status_code != 200
    bare_call = {"path": "/one/invoices/rpc", "certificate": "", "token": ""}
    eventually("the console's call has no credential", lambda: bare_call in seen("protected"))

    assert payments.post("/agents", json={"url": f"{ORIGIN}/moved.json", "team": "payments"}).status_code == 422
    register(payments, f"https://127.0.0.2:{PORTS['other']}/card.json", "auth-required")
    others = seen("other") + [it for it in seen("protected") if it["path"] == "/one/borrowed"]
    assert {it["path"] for it in others} == {"/landing.json", "/card.json", "/one/borrowed"}, others
    assert not any(it["certificate"] or it["token"] for it in others), others


def check_renewal(payments: httpx.Client, agent: str) -> None:
    renew("renewed", "next_token")
    assert payments.post(f"/agents/{agent}/recheck").json()["health"]["status"] == "up"
    probe = {"path": "/one/invoices/rpc", "certificate": "CN=renewed", "token": f"Bearer {SECRETS['next_token']}"}
    eventually("the new secrets are used", lambda: probe in seen("protected"))


def check_no_secret_is_kept() -> None:
    subprocess.run([AGENTDEX, "backup", "--data-dir", "data", "backup"], check=True, capture_output=True)
    files = [*Path("data").rglob("*"), Path("registry.log")]
    places = {str(file): file.read_bytes() for file in files if file.is_file()}
    places |= {"the backup": gzip.decompress(Path("backup").read_bytes()), "an answer": b"".join(answers)}
    assert b"payroll" in places["the backup"] and "data/agentdex.db" in places
    leaks = [(name, place) for name, secret in SECRETS.items() for place in places if secret.encode() in places[place]]
    assert not leaks, leaks
    print(f"None of {len(SECRETS)} secrets is in the data folder, the backup, the log or {len(answers)} answers")


def main() -> None:
    configure()
    with ExitStack() as stack:
        start_servers(stack)
        payments, sales = member("payments"), member("sales")
        check_refusals()
        agents = [check_agent(payments, sales, path, extra) for path, extra in AGENTS.items()]
        check_nothing_is_lent(payments, agents[0])
        check_renewal(payments, agents[0])
        assert f"CONNECT 127.0.0.1:{PORTS['protected']}" in Path("proxy.log").read_text()
        check_no_secret_is_kept()


main()
