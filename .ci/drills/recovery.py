"""Drills of a clock that jumps, a crash in the midst of moderation, and a node cut off from its database."""

from __future__ import annotations

import http.client
import itertools
import json
import os
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from limits import register_all
from rig import SCRATCH, TOKEN, Node, Publisher, call, wait_until

BLOCKED_LISTINGS = 200
KILLS = 8
MAX_STALE_SECONDS = 10


def clock_jump() -> str:
    offset = SCRATCH / "clock-offset"

    def set_offset(text: str) -> None:
        offset.with_suffix(".new").write_text(f"{text}\n")
        offset.with_suffix(".new").replace(offset)

    set_offset("+0")
    settings = (f"FAKETIME_TIMESTAMP_FILE={offset}", "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1")
    node = Node("--refresh-interval=2s", wrapper=("env", f"LD_PRELOAD={os.environ['LIBFAKETIME']}", *settings))
    node.wait_ready()
    publisher = Publisher()
    register_all(node, [publisher.fresh_url() for _ in range(20)])

    def seconds_to_refresh_all() -> float:
        before = publisher.fetches.copy()
        return wait_until("all are refreshed", lambda: len(publisher.fetches - before) == len(before), 30)

    seconds_to_refresh_all()
    set_offset("+1d")
    status, listing = node.register(publisher.fresh_url())
    assert status == 201 and datetime.fromisoformat(listing["createdAt"]) > datetime.now(UTC) + timedelta(hours=23)
    time.sleep(4)
    set_offset("+0")
    # The first round may hold fetches that began while the clock was ahead.
    recovery = max(seconds_to_refresh_all() for _ in range(3))
    node.stop()
    node.start()
    seconds_to_refresh_all()
    return f"all refreshed within {recovery:.1f} s after the clock is put right, and after a restart"


def send(node: Node, method: str, path: str, body: object) -> http.client.HTTPConnection:
    """Sends the operator's request, and leaves its answer to be read."""
    web = http.client.HTTPConnection(urlsplit(node.base).netloc, timeout=60)
    web.request(method, path, None if body is None else json.dumps(body), {"Authorization": f"Bearer {TOKEN}"})
    return web


def kill_during(node: Node, web: http.client.HTTPConnection, after: float) -> bool:
    """Kills the node this long into a request. Returns whether it had answered."""
    with closing(web):
        time.sleep(after)
        node.stop()
        try:
            status = web.getresponse().status
        except (OSError, http.client.HTTPException):
            return False
    assert status in (200, 204), f"the request got {status}"
    return True


def kill_during_block() -> str:
    node, publisher = Node(), Publisher()
    node.wait_ready()
    urls = [f"{publisher.origins[0]}/{number}" for number in range(BLOCKED_LISTINGS)]
    with ThreadPoolExecutor(4) as pool:
        assert {status for status, _ in pool.map(node.register, urls)} == {201}
    domain, blocks = str(urlsplit(urls[0]).hostname), "/api/v1/admin/blocks"
    requests = {True: ("POST", blocks, {"domain": domain}), False: ("DELETE", f"{blocks}/{domain}", None)}

    def complete(blocking: bool) -> float:
        began = time.monotonic()
        with closing(send(node, *requests[blocking])) as web:
            assert web.getresponse().status in (200, 204)
        return time.monotonic() - began

    def found() -> int | None:
        total: int | None = call(f"{node.base}/api/v1/agents?q=drill")[1].get("total")
        return total

    durations, undone = {blocking: complete(blocking) for blocking in (True, False)}, 0
    for step, blocking in itertools.product(range(KILLS), (True, False)):
        answered = kill_during(node, send(node, *requests[blocking]), durations[blocking] * step / (KILLS - 1))
        with closing(sqlite3.connect(node.data_dir / "agentdex.db")) as database:
            states = dict(database.execute("SELECT state, COUNT(*) FROM listings GROUP BY state"))
            is_blocked = (domain,) in database.execute("SELECT domain FROM blocks").fetchall()
        node.start()
        assert states == {"hidden" if is_blocked else "listed": BLOCKED_LISTINGS}, f"blocked: {is_blocked}; {states}"
        assert not (is_blocked and found()), "search shows blocked listings"
        if is_blocked != blocking:
            assert not answered, "an answered request was undone"
            undone += 1
            complete(blocking)
        if not blocking:
            wait_until("search finds all again", lambda: found() == BLOCKED_LISTINGS)
    return f"{2 * KILLS} kills in blocks and unblocks of {BLOCKED_LISTINGS} listings: {undone} undone, none in part"


def kill_during_move() -> str:
    node, publisher = Node(), Publisher()
    node.wait_ready()
    old, new = ([f"{origin}/{number}" for number in range(2 * KILLS + 1)] for origin in publisher.origins[:2])
    ids = register_all(node, old)
    began = time.monotonic()
    assert call(f"{node.base}/api/v1/agents/{ids[-1]}/move", {"url": new[-1]})[0] == 200
    duration, moved = time.monotonic() - began, 0

    for step, listing in enumerate(ids[:-1]):
        path = f"/api/v1/agents/{listing}"
        answered = kill_during(node, send(node, "POST", f"{path}/move", {"url": new[step]}), duration * step / KILLS)
        node.start()
        url, versions = call(node.base + path)[1]["cardUrl"], call(f"{node.base}{path}/versions")[1]["versions"]
        has_moved = url == new[step]
        assert has_moved or (url == old[step] and not answered), f"it is at {url}"
        assert len(versions) == 1 + has_moved, f"it is at {url} with {len(versions)} versions"
        moved += has_moved
    assert node.check_agreement(set(ids)) == len(ids)
    return f"{2 * KILLS} kills: {moved} moves whole, the others not begun, no listing lost"


class StallingProxy:
    """Forwards TCP to a server. While `flowing` is clear it passes nothing on, and closes nothing."""

    def __init__(self, host: str, port: int) -> None:
        self.upstream, self.flowing = (host, port), threading.Event()
        self.flowing.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            client, server = self.listener.accept()[0], socket.create_connection(self.upstream)
            for ends in ((client, server), (server, client)):
                threading.Thread(target=self.forward, args=ends, daemon=True).start()

    def forward(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(65536)) and self.flowing.wait():
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def cut_off_node(database_argument: str) -> str:
    database = urlsplit(database_argument.split("=", 1)[1])
    proxy = StallingProxy(str(database.hostname), int(database.port or 5432))
    connected = Node(database_argument)
    connected.wait_ready()
    cut_off = Node(database_argument.replace(f":{database.port}/", f":{proxy.port}/"))
    cut_off.wait_ready()
    hidden, kept = register_all(connected, [Publisher().fresh_url() for _ in range(2)])

    def route() -> tuple[int, str]:
        status, answer = call(f"{cut_off.base}/api/v1/route", {"task": "take part in a drill"})
        return status, json.dumps(answer)

    wait_until("the other node routes to both", lambda: all(listing in route()[1] for listing in (hidden, kept)))
    proxy.flowing.clear()
    assert call(f"{connected.base}/api/v1/admin/agents/{hidden}/hide", {"reason": "A drill."})[0] == 200
    refusal = wait_until("it refuses to route", lambda: route()[0] == 503, MAX_STALE_SECONDS)
    assert refusal < MAX_STALE_SECONDS, f"it refused only after {refusal:.0f} s"
    proxy.flowing.set()

    def routes_again() -> bool:
        status, answer = route()
        assert hidden not in answer, "it routed to the hidden agent"
        return status == 200 and kept in answer

    recovery = wait_until("it routes again", routes_again)
    return f"refused to route {refusal:.1f} s after the cut, and routed again {recovery:.1f} s after it ended"
