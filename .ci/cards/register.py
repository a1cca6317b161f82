"""Serves each labelled card from its own loopback address, registers it, and checks the outcome."""

import csv
import json
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CARD_PATH = "/.well-known/agent-card.json"
MIN_SCHEMA_AGREEMENT = 0.98
INDEXING_SECONDS = 30

folder, registry, token = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def serve(address: str, card: bytes) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = card if self.path == CARD_PATH else b""
            self.send_response(200 if self.path == CARD_PATH else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def server_bind(self) -> None:
            # The default looks the address up in DNS.
            self.socket.bind(self.server_address)

    server = Server((address, 0), Handler)
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return f"http://{address}:{server.socket.getsockname()[1]}"


def call(path: str, body: dict[str, str] | None = None) -> tuple[int, Any]:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = json.dumps(body).encode() if body else None
    try:
        with opener.open(urllib.request.Request(registry + path, data, headers)) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def is_found(listing: dict[str, Any]) -> bool:
    skills = listing["card"]["skills"]
    query = urllib.parse.urlencode({"q": skills[0]["name"] if skills else listing["name"], "limit": 100})
    status, page = call(f"/api/v1/agents?{query}")
    assert status == 200, page
    return any(result["id"] == listing["id"] for result in page["results"])


def main() -> int:
    with (folder / "expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    listed: dict[str, dict[str, Any]] = {}
    faults: list[str] = []
    agreeing = refused = 0
    for number, row in enumerate(rows, 1):
        name = row["file"]
        origin = serve(f"127.0.1.{number}", (folder / "files" / name).read_bytes())
        status, answer = call("/api/v1/agents", {"url": origin})
        if row["listable"] == "yes" and status == 201:
            listed[name] = answer
            versions = answer["schema"]["conformsTo"]
            agreeing += versions == row["conformsTo"].split()
            if versions != row["conformsTo"].split():
                print(f"{name}: meets {versions}, labelled {row['conformsTo']!r}")
        elif row["listable"] == "no" and status == 422:
            cause = answer["report"]["findings"][0]
            refused += 1
            if cause["severity"] != "error" or cause["code"] == "http-status":
                faults.append(f"{name}: refused without its cause: {cause}")
        elif row["listable"] != "either" or status not in (201, 422):
            faults.append(f"{name}: labelled {row['listable']}, answered {status}: {answer.get('detail')}")

    deadline = time.monotonic() + INDEXING_SECONDS
    missing = list(listed)
    while (missing := [name for name in missing if not is_found(listed[name])]) and time.monotonic() < deadline:
        time.sleep(0.5)
    faults += [f"{name}: not found by search" for name in missing]
    print(f"{len(listed)} listed, {refused} refused; conformsTo agrees on {agreeing} of {len(listed)}")
    if not listed or agreeing < MIN_SCHEMA_AGREEMENT * len(listed):
        faults.append("conformsTo agrees on too few cards")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


sys.exit(main())
