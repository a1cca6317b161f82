"""Usage: follow_services.py MANIFEST. kubernetes.sh starts the API server, and sets the environment.

No pod runs. With the cluster domain `localhost`, each Service's name leads to the card server here.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SCRATCH = Path(os.environ["SCRATCH"])
ADDRESS = f"127.0.0.1:{os.environ['REGISTRY_PORT']}"
ADMIN_TOKEN = "a-token-for-these-checks-only"
TARGET_SECONDS = 10
NOT_READY = {"slow"}


class Pods(BaseHTTPRequestHandler):
    """Serves a card that is named after the Service that was asked for."""

    def do_GET(self) -> None:
        host = self.headers["Host"]
        name = host.split(".")[0]
        card: dict[str, object] = {
            "name": name,
            "description": f"The agent behind {name}.",
            "version": "1",
            "supportedInterfaces": [{"url": f"http://{host}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
            "capabilities": {},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": [{"id": name, "name": name, "description": f"Does {name}.", "tags": [name]}],
        }
        path = "/v1/card" if name == "gke" else "/.well-known/agent-card.json"
        self.send_response(503 if name in NOT_READY else 200 if self.path == path else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(card).encode())

    def log_message(self, *_: Any) -> None:
        pass


def kubectl(*arguments: str, stdin: str = "", check: bool = True) -> str:
    own = [f"--kubeconfig={SCRATCH}/kubeconfig", f"--cache-dir={SCRATCH}/kubectl"]
    done = subprocess.run([os.environ["KUBECTL"], *own, *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def ask(path: str, body: bytes | None = None) -> Any:
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"http://{ADDRESS}/api/v1{path}", body, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
        return json.load(answer)


def listed() -> dict[str, Any]:
    return {agent["name"]: agent for agent in ask("/agents")["results"]}


def problems() -> dict[str, str]:
    return {it["service"]: it["problem"] for it in ask("/admin/kubernetes")["services"] if it["problem"]}


def is_allowed(name: str, port: int) -> bool:
    url = f"http://{name}.payments.svc.localhost:{port}"
    return bool(ask("/check", json.dumps({"url": url}).encode())["listable"])


def within(seconds: int, what: str, holds: Callable[[], object]) -> None:
    started = time.monotonic()
    while True:
        try:
            if holds():
                break
        except OSError:
            pass  # The server does not listen yet.
        assert time.monotonic() - started < seconds, f"not within {seconds} s: {what}"
        time.sleep(0.1)
    print(f"{what}, after {time.monotonic() - started:.1f} s", flush=True)


def node_variables() -> dict[str, str]:
    """Returns the manifest's variables, and writes its configuration and its service account's token."""
    in_namespace = ["--namespace=agentdex", "--output=json"]
    pod = json.loads(kubectl("get", "deployment", "agentdex", *in_namespace))["spec"]["template"]["spec"]
    config = json.loads(kubectl("get", "configmap", "agentdex", *in_namespace))["data"]["agentdex.toml"]
    (SCRATCH / "token").write_text(kubectl("create", "token", pod["serviceAccountName"], "--namespace=agentdex"))
    in_place_of_a_pod = 'token_file = "token"\nca_file = "certs/apiserver.crt"\ncluster_domain = "localhost"\n'
    (SCRATCH / "agentdex.toml").write_text(config + in_place_of_a_pod)
    return {variable["name"]: variable["value"] for variable in pod["containers"][0]["env"]} | {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": os.environ["API_PORT"],
        "AGENTDEX_CONFIG": f"{SCRATCH}/agentdex.toml",
        "AGENTDEX_DATA_DIR": f"{SCRATCH}/data",
        "AGENTDEX_ADMIN_TOKEN": ADMIN_TOKEN,
    }


@contextmanager
def registry(variables: dict[str, str]) -> Iterator[None]:
    command = [os.environ["AGENTDEX"], "serve", f"--listen={ADDRESS}", "--no-semantic", "--only-allowed"]
    with (SCRATCH / "registry.log").open("a") as log:
        with subprocess.Popen(command, env=variables, stdout=log, stderr=log) as node:
            try:
                within(60, "The registry runs", lambda: ask("/admin/kubernetes"))
                yield
            finally:
                node.terminate()


def create(name: str, port: dict[str, object], metadata: dict[str, object], **spec: object) -> None:
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": "payments", **metadata},
        "spec": {"selector": {"app": name}, "ports": [port], **spec},
    }
    kubectl("create", "--filename=-", stdin=json.dumps(service))


def check_manifest(manifest: str) -> None:
    # A pod that broke the namespace's security standard would draw a warning.
    kubectl("apply", "--warnings-as-errors", "--validate=strict", f"--filename={manifest}")
    account = "--as=system:serviceaccount:agentdex:agentdex"
    for verb, resource in [("list", "secrets"), ("list", "pods"), ("update", "services")]:
        assert kubectl("auth", "can-i", verb, resource, "--all-namespaces", account, check=False) == "no"
    print("The API server accepts the manifest, whose role reads no secret and changes no Service")


def check_source(number: int) -> None:
    port: dict[str, object] = {"port": number}
    a2a = port | {"appProtocol": "agentgateway.dev/a2a"}
    kubectl("create", "namespace", "payments")
    variables = node_variables()
    with registry(variables):
        create("database", port, {})
        create("alias", a2a, {}, type="ExternalName", externalName="alias.localhost")
        create("billing", a2a, {"labels": {"env": "prod"}})
        within(TARGET_SECONDS, "A new Service is listed", lambda: "billing" in listed())
        first = listed()["billing"]
        assert (first["team"], first["labels"]["env"]) == ("payments", "prod"), first

        kubectl("delete", "service", "billing", "--namespace=payments")
        within(TARGET_SECONDS, "A deleted Service is gone", lambda: not listed())
        create("billing", a2a, {})
        within(TARGET_SECONDS, "It is back with its id", lambda: listed().get("billing", {}).get("id") == first["id"])

        create("slow", port, {"labels": {"protocol.rossoctl.io/a2a": ""}})
        annotation = {"a2a-protocol.org/agent-card": f"card:\n  endpoint: /v1/card\n  port: {number}\n"}
        create("gke", port, {"labels": {"registry.gke.io/functional-type": "AGENT"}, "annotations": annotation})
        within(TARGET_SECONDS, "A pod that is not ready shows", lambda: "503" in problems().get("payments/slow", ""))
        NOT_READY.clear()
        within(TARGET_SECONDS, "It is listed once ready", lambda: listed().keys() == {"billing", "slow", "gke"})
        assert "ExternalName" in problems()["payments/alias"]
        assert [is_allowed(name, number) for name in ("billing", "alias")] == [True, False]

    kubectl("delete", "service", "gke", "--namespace=payments")
    with registry(variables):
        within(TARGET_SECONDS, "One that went meanwhile is gone", lambda: listed().keys() == {"billing", "slow"})
        os.kill(int(os.environ["API_PID"]), signal.SIGKILL)
        within(30, "The API server's failure shows", lambda: ask("/admin/kubernetes")["problems"])
        # Longer than the interval at which listings are compared with Services.
        time.sleep(11)
        assert listed().keys() == {"billing", "slow"}
        print("It has removed nothing")

    with registry(variables):
        within(TARGET_SECONDS, "Listed Services stay in reach", lambda: is_allowed("slow", number))


def main(manifest: str) -> None:
    within(180, "The API server is ready", lambda: kubectl("get", "--raw=/readyz", check=False) == "ok")
    check_manifest(manifest)
    pods = ThreadingHTTPServer(("127.0.0.1", 0), Pods)
    threading.Thread(target=pods.serve_forever, daemon=True).start()
    check_source(pods.server_port)


main(*sys.argv[1:])
