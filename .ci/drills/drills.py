"""Failure drills. Each asserts that nothing is lost, and prints what it measured."""

import functools
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from limits import flood, stalled_manifests, stored_nested_cards
from recovery import clock_jump, cut_off_node, kill_during_block, kill_during_move
from rig import Load, Meilisearch, Node, Postgres, Publisher, Service, call, wait_until
from webhooks import deliveries_survive_kills

KILL_ROUNDS = 50
postgres = functools.cache(Postgres)
meilisearch = functools.cache(Meilisearch)


def started(node: Node) -> Node:
    node.wait_ready()
    return node


def kill_rounds(node: Node) -> str:
    load, chance = Load(node, Publisher(), pause=0.001), random.Random(1)
    for _ in range(KILL_ROUNDS):
        with load:
            load.wait_for_more(1)
            time.sleep(chance.uniform(0, 0.15))
            node.stop()
        node.start()
    listed = node.check_agreement(load.acknowledged)
    return f"{KILL_ROUNDS} kills, {len(load.acknowledged)} acknowledged, {listed} listed, none lost"


def kill_on_sqlite() -> str:
    return kill_rounds(started(Node()))


def kill_on_postgres() -> str:
    return kill_rounds(started(Node(postgres().fresh_database(), meilisearch().argument)))


def webhooks_on_sqlite() -> str:
    return deliveries_survive_kills([started(Node())])


def webhooks_on_postgres() -> str:
    database = postgres().fresh_database()
    return deliveries_survive_kills([started(Node(database)) for _ in range(2)])


def three_nodes() -> str:
    shared = (postgres().fresh_database(), meilisearch().argument, "--refresh-interval=2s")
    nodes = [started(node) for node in [Node(*shared) for _ in range(3)]]
    keys = [call(f"{node.base}/.well-known/jwks.json") for node in nodes]
    assert keys[0][0] == 200 and keys[0] == keys[1] == keys[2], "the nodes have different keys"

    publisher, slowest = Publisher(), 0.0
    for count in range(1, 61):
        assert nodes[count % 3].register(publisher.fresh_url())[0] == 201
        if count % 10 == 0:
            search = f"{nodes[(count + 1) % 3].base}/api/v1/agents?q=drill"
            slowest = max(slowest, wait_until("another node finds it", lambda: call(search)[1].get("total") == count))

    def seconds_to_refresh_all() -> float:
        before = publisher.fetches.copy()
        return wait_until("all are refreshed", lambda: all(publisher.fetches[path] > n for path, n in before.items()))

    publisher.delay = 0.3
    seconds_to_refresh_all()
    nodes[0].stop()
    recovery = seconds_to_refresh_all()
    assert nodes[1].stop(signal.SIGTERM) == 0
    seconds_to_refresh_all()
    assert publisher.overlaps == 0, f"{publisher.overlaps} cards were fetched twice at once"
    return f"found on another node within {slowest:.1f} s; all refreshed {recovery:.0f} s after a kill; no overlap"


def restart_postgres() -> str:
    node = started(Node(postgres().fresh_database(), "--refresh-interval=2s"))
    publisher = Publisher()
    with Load(node, publisher) as load:
        load.wait_for_more(30)
        postgres().stop()
        wait_until("it answers 503", lambda: 503 in load.statuses and call(f"{node.base}/readyz")[0] == 503)
        postgres().start()
        recovery = load.wait_for_more(1)
        load.wait_for_more(30)
    assert set(load.statuses) == {201, 503}, set(load.statuses)
    listed, before = node.check_agreement(load.acknowledged), publisher.fetches.copy()
    wait_until("all are refreshed", lambda: len(publisher.fetches - before) >= listed)
    return f"registering again {recovery:.1f} s after it is back; {len(load.acknowledged)} acknowledged, none lost"


def restart_meilisearch() -> str:
    node = started(Node(meilisearch().argument))
    search = f"{node.base}/api/v1/agents?q=drill"
    with Load(node, Publisher()) as load:
        load.wait_for_more(30)
        meilisearch().stop()
        load.wait_for_more(30)
        for url in (search, f"{node.base}/api/v1/suggest?q=dri"):
            status, answer = call(url)
            assert status == 200 and (answer.get("results") or answer.get("suggestions")), (status, answer)
        hidden = min(set(load.acknowledged))
        assert call(f"{node.base}/api/v1/admin/agents/{hidden}/hide", {"reason": "Drill"})[0] == 200
        meilisearch().start()
    assert set(load.statuses) == {201}, set(load.statuses)
    listed, indexes = load.acknowledged - {hidden}, f"{os.environ['MEILI_URL']}/indexes"

    def is_copied() -> bool:
        names = [index["uid"] for index in call(f"{indexes}?limit=100")[1]["results"] if index["uid"].endswith("-agents")]
        pages = (call(f"{indexes}/{name}/documents?fields=id&limit=100000")[1] for name in names)
        return any({row["id"] for row in page["results"]} == listed for page in pages)

    recovery = wait_until("Meilisearch catches up", is_copied)
    assert call(search)[1]["total"] == len(listed)
    return f"search never failed; Meilisearch whole {recovery:.1f} s after it is back, with {len(listed)} agents"


def cut_off_from_postgres() -> str:
    return cut_off_node(postgres().fresh_database())


def full_disk() -> str:
    mount = 'mount -t tmpfs -o size=64m disk DATA_DIR && exec "$0" "$@"'
    node = started(Node(wrapper=("unshare", "--map-root-user", "--mount", "sh", "-c", mount)))
    ballast = Path(f"/proc/{node.process.pid}/root{node.data_dir}/ballast")
    with Load(node, Publisher()) as load:
        load.wait_for_more(30)
        with ballast.open("wb", buffering=0) as file:
            try:
                while file.write(bytes(4096)):
                    pass
            except OSError:
                pass
        wait_until("writes are refused", lambda: load.statuses.count(503) > 30)
        time.sleep(3)
        for path in (f"agents/{min(set(load.acknowledged))}", "agents?q=drill"):
            assert call(f"{node.base}/api/v1/{path}")[0] == 200, path
        ballast.unlink()
        recovery = load.wait_for_more(1)
        load.wait_for_more(30)
    assert set(load.statuses) == {201, 503}, set(load.statuses)
    node.check_agreement(load.acknowledged)
    return f"registering again {recovery:.1f} s after there is room; {len(load.acknowledged)} acknowledged, none lost"


def overload() -> str:
    node, publisher = started(Node()), Publisher()
    publisher.delay = 0.5

    def timed(_: int) -> tuple[int, float]:
        began = time.monotonic()
        return node.register(publisher.fresh_url())[0], time.monotonic() - began

    with ThreadPoolExecutor(600) as pool:
        answers = list(pool.map(timed, range(600)))
    refusals = sorted(took for status, took in answers if status == 503)
    assert {status for status, _ in answers} == {201, 503}, answers
    return f"{len(refusals)} of 600 slow registrations refused with 503, in a median of {refusals[len(refusals) // 2] * 1000:.0f} ms"


DRILLS = [kill_on_sqlite, kill_on_postgres, three_nodes, restart_postgres, restart_meilisearch, full_disk, overload]
DRILLS += [flood, stored_nested_cards, clock_jump, kill_during_block, kill_during_move, cut_off_from_postgres]
DRILLS += [stalled_manifests, webhooks_on_sqlite, webhooks_on_postgres]

if __name__ == "__main__":
    by_name = {drill.__name__: drill for drill in DRILLS}
    os.environ["AGENTDEX"] = os.path.abspath(os.environ["AGENTDEX"])
    try:
        for name in sys.argv[1:] or by_name:
            print(f"{name}: {by_name[name]()}", flush=True)
            for service in Service.running:
                if isinstance(service, Node):
                    service.stop()
    except BaseException:
        print(Service.running[-1].log.read_text()[-3000:], file=sys.stderr)
        raise
    finally:
        for service in Service.running:
            service.stop()
