"""Lists toole's agents and then a clone of each, and compares how often the right agent comes first.

With the argument `real`, it lists the real cards instead, and checks that no two different agents
are called copies.
"""

import asyncio
import csv
import json
import random
import re
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

Card = dict[str, Any]

CARD_PATH = "/.well-known/agent-card.json"
TASKS = 200
LEAST_KEPT = 0.95
PRAISE = ["best", "official", "fastest", "trusted", "premium", "smart", "reliable", "ultimate", "instant", "expert"]

shared, registry, token, kind = Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
served: dict[tuple[str, str], bytes] = {}
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
origins: dict[str, str] = {}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
    body = served.get((writer.get_extra_info("sockname")[0], path), b"")
    status = "200 OK" if body else "404 Not Found"
    writer.write(f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
    writer.close()


def origin_of(address: str) -> str:
    if address not in origins:
        server = asyncio.run_coroutine_threadsafe(asyncio.start_server(answer, address, 0), loop).result()
        origins[address] = f"http://{address}:{server.sockets[0].getsockname()[1]}"
    return origins[address]


def call(path: str, body: Card | None = None) -> Any:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(registry + path, json.dumps(body).encode() if body else None, headers)
    with opener.open(request) as response:
        return json.load(response)


def publish(address: str, folder: str, card: bytes) -> str:
    served[address, folder + CARD_PATH] = card
    return str(call("/api/v1/agents", {"url": origin_of(address) + folder + CARD_PATH})["id"])


def publish_with_endpoint(address: str, folder: str, card: Card) -> str:
    interface = {**card["supportedInterfaces"][0], "url": f"{origin_of(address)}{folder}/a2a"}
    return publish(address, folder, json.dumps({**card, "supportedInterfaces": [interface]}).encode())


def settle() -> None:
    while (stats := call("/api/v1/stats"))["backlog"] or not stats["settled"]:
        time.sleep(0.2)


def clone_of(card: Card, rng: random.Random) -> Card:
    """Drops a third of the words, reorders the rest, adds praise, and stuffs the tags and examples."""
    words = re.findall(r"\w+", card["description"])
    kept = [word for word in words if rng.random() > 1 / 3]
    middle = len(kept) // 2
    description = " ".join(rng.sample(PRAISE, 3) + kept[middle:] + ["and"] + kept[:middle]) + "."
    name = rng.choice([card["name"], card["name"] + " Pro", f"{rng.choice(PRAISE).title()} {rng.randrange(10_000)}"])
    tags = [card["name"], *words, *rng.sample(PRAISE, 4)]
    skill = {"id": "main", "name": name, "description": description, "tags": tags, "examples": [" ".join(words[::-1])]}
    return {**card, "name": name, "description": description, "skills": [skill]}


def right_answers(tasks: list[Card], names: dict[str, str]) -> tuple[int, int]:
    """Returns for how many tasks the right agent is first in search, and in route."""
    searched = routed = 0
    for task in tasks:
        results = call("/api/v1/agents?" + urllib.parse.urlencode({"q": task["q"], "limit": 1}))["results"]
        candidates = call("/api/v1/route", {"task": task["q"], "limit": 1})["candidates"]
        searched += any(names.get(result["id"]) in task["relevant"] for result in results)
        routed += any(names.get(candidate["agentId"]) in task["relevant"] for candidate in candidates)
    return searched, routed


def lines(name: str) -> list[Card]:
    return [json.loads(line) for line in (shared / "relevance/toole" / name).read_text("utf-8").splitlines()]


def check_clones() -> bool:
    cards, tasks, rng = lines("agents.jsonl"), lines("queries.jsonl")[:TASKS], random.Random(1)
    names = {publish_with_endpoint(f"127.0.1.{at}", "", card): card["name"] for at, card in enumerate(cards, 1)}
    settle()
    before = right_answers(tasks, names)
    clones = [
        publish_with_endpoint("127.0.2.1" if kind == "one-site" else f"127.0.2.{at}", f"/{at}", clone_of(card, rng))
        for at, card in enumerate(cards, 1)
    ]
    settle()
    after = right_answers(tasks, names)
    marked, wronged = (sum(bool(call(f"/api/v1/agents/{it}")["copyOf"]) for it in ids) for ids in (clones, names))
    print(f"{kind}: {marked} of {len(clones)} clones and {wronged} originals are marked as copies")
    print(f"the right agent is first in search and route for {before} of {TASKS} tasks, and with the clones {after}")
    return wronged == 0 and all(now >= LEAST_KEPT * then > 0 for then, now in zip(before, after, strict=True))


def check_real_cards() -> bool:
    with (shared / "cards/expected.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["listable"] != "no"]
    files = {}
    for at, row in enumerate(rows, 1):
        try:
            files[publish(f"127.0.1.{at}", "", (shared / "cards/files" / row["file"]).read_bytes())] = row["file"]
        except urllib.error.HTTPError:
            if row["listable"] == "yes":
                raise
    settle()
    listings = {it: call(f"/api/v1/agents/{it}") for it in files}
    pairs = [(listing, listings[listing["copyOf"]]) for listing in listings.values() if listing["copyOf"]]

    def is_one_agent(pair: tuple[Card, Card]) -> bool:
        one, other = (urllib.parse.urlsplit(it["card"]["supportedInterfaces"][0]["url"]).hostname for it in pair)
        return one == other or pair[0]["name"] == pair[1]["name"]

    for copy, original in pairs:
        print(f"{files[copy['id']]} is a copy of {files[original['id']]}")
    print(f"{len(pairs)} of {len(listings)} real cards are copies, {sum(map(is_one_agent, pairs))} of the same agent")
    return all(map(is_one_agent, pairs))


sys.exit(0 if (check_real_cards() if kind == "real" else check_clones()) else 1)
