"""The drill of webhooks: nodes and the receiver die while cards change."""

from __future__ import annotations

import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig import Node, Publisher, call, wait_until

KILLS = 6
AGENTS = 4


class EditedCards(Publisher):
    """Serves cards whose descriptions can be edited."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptions: dict[str, str] = {}

    def card(self, path: str, origin: str, connection: socket.socket) -> bytes:
        card = json.loads(super().card(path, origin, connection))
        return json.dumps({**card, "description": self.descriptions.get(path, "")}).encode()

    def edit(self, node: Node, name: str, description: str) -> tuple[int, Any]:
        self.descriptions[f"/{name}"] = description
        return node.register(f"{self.origins[0]}/{name}")


class Receiver:
    """Keeps the headers and body of each delivery that it answers."""

    def __init__(self) -> None:
        self.requests: list[tuple[dict[str, str], str]] = []
        self.port = 0
        self.start()

    def start(self) -> None:
        requests, connections = self.requests, []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def setup(self) -> None:
                connections.append(self.request)
                super().setup()

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                json.loads(body)
                requests.append((dict(self.headers), body))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.4.1", self.port), Handler)
        # Killed nodes break their connections, and may leave half a body.
        self.server.handle_error = lambda *_: None
        self.port, self.connections = self.server.server_port, connections
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def kill(self) -> None:
        """Closes the port, and cuts every connection wherever it stands."""
        self.server.shutdown()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server.server_close()

    def subscribe(self, node: Node) -> Any:
        status, subscription = call(f"{node.base}/api/v1/subscriptions", {"url": f"http://127.0.4.1:{self.port}/"})
        assert status == 201, subscription
        return subscription

    def events(self) -> list[Any]:
        """Each event once, in the order in which they first came."""
        bodies = (json.loads(body) for _, body in self.requests[1:])
        return list({event["id"]: event for event in bodies}.values())


def deliveries_survive_kills(nodes: list[Node]) -> str:
    receiver, cards, chance, done = Receiver(), EditedCards(), random.Random(1), threading.Event()
    for agent in range(AGENTS):
        assert cards.edit(nodes[0], f"agent{agent}", "The first version.")[0] == 201
    receiver.subscribe(nodes[0])
    acknowledged: set[str] = set()

    def edit_until_done(agent: int) -> None:
        edit = 0
        while not done.wait(0.1):
            edit += 1
            status, listing = cards.edit(nodes[edit % len(nodes)], f"agent{agent}", f"Edit {edit}.")
            if status == 200:
                acknowledged.add(listing["digest"])

    with ThreadPoolExecutor(AGENTS) as pool:
        editors = [pool.submit(edit_until_done, agent) for agent in range(AGENTS)]
        try:
            wait_until("deliveries begin", receiver.events)
            for kill in range(KILLS):
                goal = len(acknowledged) + 10
                wait_until("changes succeed", lambda goal=goal: len(acknowledged) >= goal)
                if kill % 3 == 0:
                    receiver.kill()
                    time.sleep(0.5)
                    receiver.start()
                time.sleep(chance.uniform(0, 1))
                nodes[kill % len(nodes)].stop()
                nodes[kill % len(nodes)].start()
        finally:
            done.set()
    for editor in editors:
        editor.result()

    def has_all() -> bool:
        return acknowledged <= {event["data"].get("digest") for event in receiver.events()}

    took = wait_until("every acknowledged change arrives", has_all)
    ids = [event["id"] for event in receiver.events()]
    assert ids == sorted(ids), "events came out of order"
    repeats = len(receiver.requests) - 1 - len(ids)
    return f"{len(acknowledged)} acknowledged changes came in order, {repeats} repeats, the last after {took:.0f} s"
