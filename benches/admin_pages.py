"""Prints the CPU time of each page of the operator's console on a large SQLite registry. It needs Linux.

Usage: python3 benches/admin_pages.py target/release/agentdex
"""

import json
import random
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support.server import ask, cpu_ms, registry, wait_until_idle

FLAGS = "--require-approval"
LISTINGS = 107_000
REQUESTS = 20
PAGES = """/ /pending /pending?cursor=4975 /pending?q=site42 /pending/{waiting} /review /review?q=site4 /failing
    /failing?cursor=9000 /failing?q=site42 /reports /reports?q=ads /hidden /retired /delisted /sources /sources/list
    /sources/list?cursor=99000 /sources/list?q=site42 /blocks /keys /audit /audit?by=operators
    /audit?agent={waiting}""".split()

Row = dict[str, Any]


class Publisher(BaseHTTPRequestHandler):
    """Serves a card with eight skills at every path."""

    description = "Answers questions about the weather."

    def do_GET(self) -> None:
        name = self.path.split("/")[1]
        endpoint = f"http://{self.headers['host']}/{name}/rpc"
        skill = {"name": "Forecast", "description": "Tells the rain of the coming days. " * 5, "tags": ["weather"]}
        card = {
            "name": name,
            "description": self.description,
            "version": "1.0.0",
            "supportedInterfaces": [{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
            "capabilities": {},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": [{"id": f"{name}-{number}", **skill} for number in range(8)],
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(card).encode())

    def log_message(self, *_: object) -> None:
        pass


def register_originals(base: str) -> None:
    """Makes a listing that is pending, one that is listed, and one with a version that waits."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ["pending", "listed", "waiting"]:
            submission = {"url": f"http://127.0.0.1:{server.server_port}/{name}/card.json"}
            listing = json.loads(ask(f"{base}/api/v1/agents", submission))
            if name != "pending":
                ask(f"{base}/api/v1/admin/agents/{listing['id']}/approve", {"digest": listing["digest"]})
        Publisher.description = "Answers questions about the tides."
        ask(f"{base}/api/v1/agents", submission)
        server.shutdown()


def fill(database: sqlite3.Connection) -> str:
    """Copies the originals' rows, with nothing due, and returns the id of a listing whose version waits."""

    def insert(table: str, row: Row, **changes: object) -> None:
        row = row | changes
        database.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", [*row.values()])

    database.row_factory = sqlite3.Row
    database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA cache_size = -300000")
    originals = {row["id"].split("-")[0]: dict(row) for row in database.execute("SELECT * FROM listings")}
    watches = {row["listing_id"]: dict(row) for row in database.execute("SELECT * FROM watches")}
    (last_event,) = database.execute("SELECT last_event FROM catalog").fetchone()
    now, ages = int(time.time() * 1000), random.Random(1)
    later = now + 1_700_000
    insert("sources", {"id": "list", "url": "http://127.0.0.1/list"}, due_at=later, crawled_at=now, outcome="Read.")
    for number in range(LISTINGS):
        # Each value stands for a thousand listings.
        kind = number % 107
        original = originals["pending" if kind < 4 else "waiting" if kind == 4 else "listed"]
        key, host = f"agent-{number:08}", f"agent{number}.site{number % 9000}.test"
        url = f"https://{host}/.well-known/agent-card.json"
        listing = original | {"id": key, "place": key, "endpoint": key, "search_text": f"{key} {url}"}
        watch: Row = watches[original["id"]] | {"listing_id": key, "failing_since": None, "failure_text": None}
        if kind in (5, 6):
            listing |= {"state": "hidden", "state_reason": "Spam"}
        elif kind == 7:
            listing["copy_of"] = original["id"]
        elif 8 <= kind < 18:
            status = json.loads(watch["status"])
            status["health"] |= {"status": "down", "evidence": "The connection was refused."}
            watch |= {"status": json.dumps(status), "failing_since": now - number, "failure_text": f"{key} {url} down"}
        place = {"card_url": url, "origin": f"https://{host}", "host": host, "site": host}
        insert("listings", listing | place, updated_at=now - ages.randrange(10**9))
        insert("watches", watch, due_at=later, scheduled_at=now, leased_by=None)
        event = {"id": last_event + number + 1, "type": "audit", "actor": "127.0.0.9", "retention": "action"}
        insert("events", event, subject=key, occurred_at=now, data='{"action":"register"}')
        if kind == 20:
            report = {"id": f"r{number}", "reason": "spam", "details": "It sells ads."}
            insert("abuse_reports", report, listing_id=key, created_at=now - number)
        if number < 100_000:
            named = {"url": url, "source_id": "list", "internal": 0, "named_at": now}
            insert("source_urls", named, listing_id=key, outcome="failed" if kind == 3 else "found")
    database.execute("UPDATE catalog SET last_event = ?", [last_event + LISTINGS])
    database.execute("UPDATE watches SET due_at = ?", [later])
    database.commit()
    return str(originals["waiting"]["id"])


def main(program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with registry(program, folder, FLAGS) as (base, _):
            register_originals(base)
        with closing(sqlite3.connect(next(Path(folder).glob("*.db")))) as database:
            waiting = fill(database)
        with registry(program, folder, FLAGS) as (base, pid):
            wait_until_idle(pid)
            for page in PAGES:
                path = f"/admin{page.format(waiting=waiting)}".rstrip("/")
                size, before = len(ask(base + path)), cpu_ms(pid)
                for _ in range(REQUESTS):
                    ask(base + path)
                print(f"{(cpu_ms(pid) - before) / REQUESTS:6.1f} ms {size:7} bytes  {path}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
