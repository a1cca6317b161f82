"""Processes and a publisher for the drills. Everything listens on loopback."""

from __future__ import annotations

import http.client
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

TOKEN = "a-token-for-these-drills-only"
SCRATCH = Path(os.environ["SCRATCH"])
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(what: str, holds: Callable[[], object], seconds: float = 90) -> float:
    """Returns how long it took."""
    started = time.monotonic()
    while not holds():
        assert time.monotonic() - started < seconds, f"it never happened: {what}"
        time.sleep(0.05)
    return time.monotonic() - started


def call(url: str, body: object = None) -> tuple[int, Any]:
    """The status and JSON body; status 0 if no answer came."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {TOKEN}"})
    try:
        try:
            answer = DIRECT.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            text = answer.read()
        return answer.status, json.loads(text) if text.startswith(b"{") else None
    except (OSError, http.client.HTTPException):
        return 0, None


def is_open(connection: socket.socket) -> bool:
    """Once its request is read, a connection has something to read only if the node has hung up."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return not poll.poll(0)


class Service:
    """A process that can be killed and started again."""

    running: list[Service] = []

    def __init__(self, command: list[str], is_ready: Callable[[], bool]) -> None:
        self.command, self.is_ready = command, is_ready
        self.log = SCRATCH / f"{uuid.uuid4().hex}.log"
        Service.running.append(self)
        self.spawn()

    def spawn(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd="/")

    def wait_ready(self) -> None:
        def is_up() -> bool:
            assert self.process.poll() is None, f"{self.command[0]} ended:\n{self.log.read_text()[-2000:]}"
            return self.is_ready()

        wait_until(f"{self.command[0]} starts", is_up)

    def start(self) -> None:
        self.spawn()
        self.wait_ready()

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(how)
        return self.process.wait()


class Postgres(Service):
    def __init__(self) -> None:
        self.url = os.environ["DATABASE_URL"]
        probe = ["pg_isready", "--quiet", f"--dbname={self.url}"]
        super().__init__(shlex.split(os.environ["POSTGRES_COMMAND"]), lambda: subprocess.call(probe) == 0)
        self.wait_ready()

    def stop(self, how: signal.Signals = signal.SIGQUIT) -> int:
        """SIGQUIT is its crash: every backend ends at once, and the next start recovers."""
        return super().stop(how)

    def fresh_database(self) -> str:
        name = f"drill_{uuid.uuid4().hex}"
        subprocess.check_call(["psql", "--quiet", self.url, "--command", f"CREATE DATABASE {name}"])
        return f"--database-url={self.url.rsplit('/', 1)[0]}/{name}"


class Meilisearch(Service):
    def __init__(self) -> None:
        url = os.environ["MEILI_URL"]
        self.argument = f"--meili-url={url}"
        super().__init__(shlex.split(os.environ["MEILI_COMMAND"]), lambda: call(f"{url}/health")[0] == 200)
        self.wait_ready()


class Node(Service):
    def __init__(self, *arguments: str, wrapper: tuple[str, ...] = ()) -> None:
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            address = f"127.0.0.1:{reserved.getsockname()[1]}"
        self.base, self.data_dir = f"http://{address}", SCRATCH / uuid.uuid4().hex
        self.data_dir.mkdir()
        fixed = ["--only-allowed", "--allow=127.0.0.0/8", "--no-semantic", "--no-probes", f"--admin-token={TOKEN}"]
        serve = [os.environ["AGENTDEX"], "serve", f"--listen={address}", f"--data-dir={self.data_dir}"]
        wrapped = [part.replace("DATA_DIR", str(self.data_dir)) for part in wrapper]
        super().__init__([*wrapped, *serve, *fixed, *arguments], lambda: call(f"{self.base}/readyz")[0] == 200)

    def register(self, url: str) -> tuple[int, Any]:
        return call(f"{self.base}/api/v1/agents", {"url": url})

    def ids(self, path: str, rows: str, member: str) -> set[str] | None:
        """The ids on all pages of a route; None if it does not answer."""
        found: set[str] = set()
        cursor = ""
        while True:
            status, page = call(f"{self.base}{path}{cursor}")
            if status != 200:
                return None
            found |= {row[member] for row in page[rows]}
            if not page[rows] or not page["nextCursor"]:
                return found
            cursor = f"&cursor={page['nextCursor']}"

    def check_agreement(self, acknowledged: set[str]) -> int:
        """Asserts that feed, index and database hold the same listings, with all acknowledged ones."""

        def feed() -> set[str] | None:
            return self.ids("/api/v1/changes?limit=1000", "changes", "agentId")

        def agrees() -> bool:
            indexed = self.ids("/api/v1/agents?q=drill&limit=100", "results", "id")
            return indexed is not None and indexed == feed()

        wait_until("the index agrees with the feed", agrees)
        listed = feed() or set()
        assert acknowledged <= listed, f"lost: {acknowledged - listed}"
        storage = [part for part in self.command if part.startswith("--database-url")]
        # A wrapped node's disk is in a mount namespace of its own, where `backup` cannot follow.
        if self.command[0] == os.environ["AGENTDEX"]:
            backup = [self.command[0], "backup", str(SCRATCH / "count.gz"), f"--data-dir={self.data_dir}", *storage]
            said = subprocess.run(backup, check=True, capture_output=True, text=True).stderr
            assert f"Wrote {len(listed)} listings" in said, f"the feed has {len(listed)}, but: {said}"
        return len(listed)


class Publisher:
    """Serves a card at any path on four hosts, and counts the fetches of each."""

    def __init__(self) -> None:
        self.delay = 0.0
        self.fetches: Counter[str] = Counter()
        self.in_flight: defaultdict[str, list[socket.socket]] = defaultdict(list)
        self.overlaps = 0
        self.lock = threading.Lock()
        self.origins = [self.listen(f"127.0.3.{host}") for host in range(1, 5)]

    def listen(self, host: str) -> str:
        publisher = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = publisher.card(self.path, f"http://{self.headers['Host']}", self.connection)
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        server = ThreadingHTTPServer((host, 0), Handler)
        # Killed nodes break their connections.
        server.handle_error = lambda *_: None  # type: ignore[method-assign]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://{host}:{server.server_port}"

    def card(self, path: str, origin: str, connection: socket.socket) -> bytes:
        with self.lock:
            self.fetches[path] += 1
            self.overlaps += any(is_open(other) for other in self.in_flight[path])
            self.in_flight[path].append(connection)
        time.sleep(self.delay)
        with self.lock:
            self.in_flight[path].remove(connection)
        skill = {"id": "drill", "name": "Drill", "description": "Takes part in a drill.", "tags": ["drill"]}
        return json.dumps({"name": f"Drill {path[1:]}", "url": f"{origin}{path}/rpc", "skills": [skill]}).encode()

    def fresh_url(self) -> str:
        name = uuid.uuid4()
        return f"{self.origins[name.int % len(self.origins)]}/{name.hex}"


class Load:
    """Concurrent registrations, for as long as the `with` block lasts."""

    def __init__(self, node: Node, publisher: Publisher, pause: float = 0.02) -> None:
        self.node, self.publisher, self.pause = node, publisher, pause
        self.acknowledged: set[str] = set()
        self.statuses: list[int] = []

    def __enter__(self) -> Load:
        self.done = threading.Event()
        self.threads = [threading.Thread(target=self.register_until_done) for _ in range(6)]
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        for thread in self.threads:
            thread.join()

    def register_until_done(self) -> None:
        while not self.done.wait(self.pause):
            status, listing = self.node.register(self.publisher.fresh_url())
            self.statuses.append(status)
            if status == 201:
                self.acknowledged.add(listing["id"])

    def wait_for_more(self, count: int) -> float:
        goal = len(self.acknowledged) + count
        return wait_until("registrations succeed", lambda: len(self.acknowledged) >= goal)
