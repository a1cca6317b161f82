"""Drills of the limits: the worst callers and publishers together, against a node with 1 GB of memory."""

from __future__ import annotations

import http.client
import itertools
import json
import re
import shutil
import socket
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rig import Node, Publisher, call, wait_until

FLOOD_SECONDS = 60
MAX_PEAK_MB = 600
MAX_RESTART_SECONDS = 5
# An allocation past the cap fails, which aborts the node. The cap counts memory that is only
# reserved, so the allocator is told not to reserve a gigabyte ahead.
MEMORY_CAP = ("prlimit", f"--data={1 << 30}", "env", "MIMALLOC_ARENA_RESERVE=32MiB")
HONEST_ADDRESS = "127.0.8.1"
# An answer's status, or 0 for a connection that ended without one.
Statuses = Counter[int]


def peak_mb(node: Node) -> int:
    """The most memory that the process has had resident, as the kernel records it."""
    assert node.process.poll() is None, "the node has ended"
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1000


def restart(node: Node) -> float:
    node.stop()
    began = time.monotonic()
    node.start()
    return time.monotonic() - began


def ask(node: Node, source: str, path: str, body: object = None, token: str = "") -> tuple[int, Any]:
    """Like `call`, but from a chosen address, and with no token unless one is given."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    data = None if body is None else json.dumps(body)
    with closing(http.client.HTTPConnection(urlsplit(node.base).netloc, timeout=60, source_address=(source, 0))) as web:
        try:
            web.request("GET" if body is None else "POST", path, data, headers)
            answer = web.getresponse()
            text = answer.read()
        except (OSError, http.client.HTTPException):
            return 0, None
    return answer.status, json.loads(text) if text.startswith(b"{") and len(text) < 200_000 else None


def plain_card(name: str, endpoint: str, skills: int) -> dict[str, Any]:
    """A card of about a kilobyte for each skill."""
    words = " ".join(f"cargo{number}" for number in range(112))
    skill = {"description": words, "tags": ["cargo"]}
    listed = [{"id": f"s{number}", "name": f"Haul {number}", **skill} for number in range(skills)]
    return {"name": name, "url": endpoint, "skills": listed}


def with_nested_params(card: dict[str, Any], arrays: int) -> bytes:
    """Adds an extension that holds this many arrays, each nested ten deep in 21 bytes."""
    extensions = [{"uri": "urn:drill", "params": {"a": "NESTED"}}]
    text = json.dumps({**card, "capabilities": {"extensions": extensions}})
    return text.replace('"NESTED"', f"[{'[[[[[[[[[[]]]]]]]]]],' * arrays}0]").encode()


class HostileSite:
    """Serves the card that `make_card` gives for a URL, or without one an endless `100 Continue`."""

    def __init__(self, host: str, make_card: Callable[[str], bytes] | None) -> None:
        site, self.make_card = self, make_card

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(OSError):
                    if site.make_card is None:
                        for _ in range(1000):
                            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n" * 4000)
                        return
                    body = site.make_card(site.origin + self.path)
                    self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

        server = ThreadingHTTPServer((host, 0), Handler)
        self.origin = f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()


def register_all(node: Node, urls: list[str]) -> list[str]:
    answers = [node.register(url) for url in urls]
    assert {status for status, _ in answers} == {201}, [answer for answer in answers if answer[0] != 201]
    return [listing["id"] for _, listing in answers]


def request(path: str, body: bytes | None = None, length: int = 0) -> bytes:
    """A GET, or a POST that may announce more than it sends."""
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    types = "Content-Type: application/json\r\nAccept: application/json, text/event-stream"
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{types}\r\nContent-Length: {length or len(body)}\r\n\r\n"
    return head.encode() + body


class Flood:
    """Callers that each repeat one misdeed from an address of their own, until the time is up."""

    def __init__(self, node: Node) -> None:
        self.node, self.ends_at = node, time.monotonic() + FLOOD_SECONDS
        self.addresses = (f"127.0.7.{host}" for host in itertools.count(1))

    def rounds(self, pause: float, most: int = 1000) -> Iterator[int]:
        for number in range(most):
            if time.monotonic() >= self.ends_at:
                return
            yield number
            time.sleep(pause)

    def hold(self, sent: bytes, connections: int, seconds: float) -> Callable[[], Statuses]:
        """Sends the bytes on many connections, and reads no more than the status of each."""
        source, target = next(self.addresses), urlsplit(self.node.base)

        def run() -> Statuses:
            statuses: Statuses = Counter()
            for _ in self.rounds(0):
                with ExitStack() as stack:
                    sockets = [stack.enter_context(socket.socket()) for _ in range(connections)]
                    for one in sockets:
                        one.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                        one.settimeout(2)
                        one.bind((source, 0))
                        if time.monotonic() < self.ends_at:
                            with suppress(OSError):
                                one.connect((target.hostname, target.port))
                                one.sendall(sent)
                    time.sleep(max(0, min(seconds, self.ends_at - time.monotonic())))
                    for one in sockets:
                        one.setblocking(False)
                        try:
                            statuses[int(one.recv(12)[9:] or 0)] += 1
                        except OSError:
                            statuses[0] += 1
            return statuses

        return run

    def repeat(self, path: str, body: Callable[[int], object], token: str, most: int = 1000) -> Callable[[], Statuses]:
        """Asks again and again, and reads each answer."""
        source = next(self.addresses)
        return lambda: Counter(ask(self.node, source, path, body(n), token)[0] for n in self.rounds(0.1, most))


def new_key(node: Node, name: str) -> str:
    status, key = call(f"{node.base}/api/v1/admin/keys", {"name": name, "scope": "publish"})
    assert status == 200, key
    return str(key["token"])


def flood() -> str:
    node, honest_site = Node("--refresh-interval=20s", wrapper=MEMORY_CAP), Publisher()
    node.wait_ready()
    hostile_key, honest_key = new_key(node, "hostile"), new_key(node, "honest")

    def small(url: str) -> dict[str, Any]:
        return plain_card(url, f"{url}/rpc", 1)

    turncoat = HostileSite("127.0.6.1", lambda url: json.dumps(small(url)).encode())
    copies = HostileSite("127.0.6.2", lambda url: json.dumps(plain_card(url, "http://127.0.6.2:1/", 1000)).encode())
    bulky = HostileSite("127.0.6.3", lambda url: json.dumps(plain_card(url, f"{url}/rpc", 1000)).encode())
    endless = HostileSite("127.0.6.4", None)
    register_all(node, [f"{turncoat.origin}/{number}.json" for number in range(30)])
    copy = register_all(node, [f"{copies.origin}/{number}.json" for number in range(11)])[0]
    # At their next refresh, half of these are past the limit on values and half just within it.
    turncoat.make_card = lambda url: with_nested_params(small(url), 49_000 if url[-6] in "02468" else 9_900)

    nested = f"[{('[' * 100 + ']' * 100 + ',') * 15_000}0]".encode()
    pasted = json.dumps({"cardText": with_nested_params(small("http://127.0.6.1/"), 49_000).decode()}).encode()
    callers = Flood(node)
    hold, repeat, full = callers.hold, callers.repeat, {429, 503}
    skills = "/api/v1/skills?q=haul+cargo7&facets=true&limit=100&input=*/*"

    def submit_from(site: HostileSite) -> Callable[[], Statuses]:
        return repeat("/api/v1/agents", lambda number: {"url": f"{site.origin}/{number}.json"}, hostile_key, 200)

    # Each caller, with the statuses of which one shows that it reached the route or limit that it is meant for.
    misdeeds = {
        "nested arrays": (hold(request("/mcp", nested), 30, 3), {400} | full),
        "many values": (hold(request("/mcp", b"[" + b"[]," * 300_000 + b"0]"), 1, 3), {413}),
        "pasted cards": (hold(request("/api/v1/check", pasted), 30, 10), {200} | full),
        "withheld bodies": (hold(request("/mcp", b"", 100), 500, 20), {429}),
        "unfinished bodies": (hold(request("/mcp", bytes(3_000_000), 4_000_000), 20, 20), full),
        "unfinished heads": (hold(b"GET /?" + b"a" * 60_000, 300, 10), {429}),
        "unread duplicates": (hold(request(f"/api/v1/agents/{copy}/duplicates"), 100, 20), {200} | full),
        "unread listings": (hold(request(f"/api/v1/agents/{copy}"), 200, 20), full),
        "pipelined requests": (hold(request("/healthz") * 1000, 20, 20), {200}),
        "skill searches": (repeat(skills, lambda _: None, ""), {200}),
        "large cards": (submit_from(bulky), {201}),
        "endless 100 Continue": (submit_from(endless), {422}),
    }
    acknowledged, slowest = set(), 0.0
    with ThreadPoolExecutor(len(misdeeds)) as pool:
        outcomes = {name: pool.submit(run) for name, (run, _) in misdeeds.items()}
        for _ in callers.rounds(0.25):
            began = time.monotonic()
            status, listing = ask(node, HONEST_ADDRESS, "/api/v1/agents", {"url": honest_site.fresh_url()}, honest_key)
            assert status == 201, f"an honest registration got {status}: {listing}"
            acknowledged.add(listing["id"])
            status, page = ask(node, HONEST_ADDRESS, "/api/v1/agents?q=drill")
            assert status == 200, f"an honest search got {status}: {page}"
            slowest = max(slowest, time.monotonic() - began)
        assert call(f"{node.base}/api/v1/admin/crawl")[0] == 200, "the operator is kept out"
    for name, (_, expected) in misdeeds.items():
        assert expected & outcomes[name].result().keys(), f"{name} got only {outcomes[name].result()}"

    def finds_all() -> bool:
        return acknowledged == node.ids("/api/v1/agents?q=drill&tag=drill&limit=100", "results", "id")

    wait_until("search finds every honest listing", finds_all)
    peak, took = peak_mb(node), restart(node)
    wait_until("search finds them after the restart", finds_all)
    assert max(peak, peak_mb(node)) < MAX_PEAK_MB, f"the peak was {peak} MB, and {peak_mb(node)} MB after the restart"
    assert took < MAX_RESTART_SECONDS, f"the restart took {took:.1f} s"
    return (
        f"peak {peak} MB; {len(acknowledged)} honest registrations and searches, the slowest pair {slowest:.1f} s; "
        f"restarted in {took:.1f} s"
    )


def judged_by(node: Node) -> str:
    """The release that last judged the stored cards."""
    with closing(sqlite3.connect(node.data_dir / "agentdex.db")) as database:
        return str(database.execute("SELECT value FROM settings WHERE name = 'judged-by'").fetchone()[0])


def stored_nested_cards() -> str:
    """A release with no limit on values may have stored such cards."""
    node, publisher = Node(wrapper=MEMORY_CAP), Publisher()
    node.wait_ready()
    ids = register_all(node, [publisher.fresh_url() for _ in range(30)])
    node.stop()
    with closing(sqlite3.connect(node.data_dir / "agentdex.db")) as database, database:
        for listing, card, body in database.execute("SELECT id, card, body FROM listings").fetchall():
            card, body = (with_nested_params(json.loads(text), 49_000) for text in (card, body))
            database.execute("UPDATE listings SET card = ?, body = ? WHERE id = ?", (card.decode(), body, listing))
        earlier = database.execute("UPDATE settings SET value = '0.1.0 approval=false' WHERE name = 'judged-by'")
        assert earlier.rowcount == 1, "nothing would judge the cards again"
    shutil.rmtree(node.data_dir / "index")
    took = restart(node)
    wait_until("all are indexed", lambda: node.ids("/api/v1/agents?q=drill&limit=100", "results", "id") == set(ids))
    wait_until("all are judged again", lambda: not judged_by(node).startswith("0.1.0"))

    routes = ["/agents/{}", "/agents/{}/card", "/api/v1/agents/{}", "/api/v1/agents/{}/.well-known/agent-card.json"]
    paths = [route.format(listing) for route in routes for listing in ids]
    with ThreadPoolExecutor(16) as pool:
        statuses = Counter(pool.map(lambda path: ask(node, HONEST_ADDRESS, path)[0], paths))
    assert set(statuses) == {200}, statuses
    peak = peak_mb(node)
    assert peak < MAX_PEAK_MB and took < MAX_RESTART_SECONDS, f"{peak} MB, started in {took:.1f} s"
    return f"30 cards of 1 MiB of nested arrays: started in {took:.1f} s, peak {peak} MB"


def stalled_manifests() -> str:
    """Each of many sites sends nearly all of a manifest of 8 MiB, and then nothing."""
    started = threading.Semaphore(0)
    done, most = threading.Event(), b'{"entries": [], "x": "' + b"a" * 8_300_000

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            with suppress(OSError):
                if self.path != "/.well-known/ard.json":
                    self.wfile.write(b"HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                    return
                try:
                    self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % (len(most) + 2))
                    self.wfile.write(most)
                finally:
                    started.release()
                done.wait()

    node, origins = Node(wrapper=MEMORY_CAP), []
    for host in range(1, 91):
        server = ThreadingHTTPServer((f"127.0.9.{host}", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origins.append(f"http://127.0.9.{host}:{server.server_port}")
    node.wait_ready()
    key = new_key(node, "hostile")
    with ThreadPoolExecutor(len(origins)) as pool:
        try:
            for origin in origins:
                pool.submit(ask, node, "127.0.7.1", "/api/v1/agents", {"url": origin}, key)
                assert started.acquire(timeout=60), "a manifest was not fetched"
            register_all(node, [Publisher().fresh_url()])
        finally:
            done.set()
    peak = peak_mb(node)
    assert peak < MAX_PEAK_MB, f"the peak was {peak} MB"
    return f"{len(origins)} manifests of 8 MiB that stall: peak {peak} MB"
