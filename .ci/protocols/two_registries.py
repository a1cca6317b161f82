"""Usage: two_registries.py DEMO OTHER. One agentdex lists another as verified and up."""

import sys
import time

import httpx
from registry import operator, register_and_probe

DEMO_AGENTS = 13


def wait_until_probed(demo: str) -> None:
    for _ in range(60):
        if httpx.get(f"{demo}/api/v1/agents?health=up,auth-required,broken").json()["total"] == DEMO_AGENTS:
            return
        time.sleep(0.5)
    raise TimeoutError("the demo's agents were never all probed")


demo, other = sys.argv[1:]
wait_until_probed(demo)
listing = register_and_probe(operator(other), demo)
assert listing["signature"]["verified"] and not listing["signature"]["uncovered"], listing["signature"]
assert listing["health"]["status"] == "up", listing["health"]
assert [finding for finding in listing["findings"] if finding["severity"] != "info"] == [], listing["findings"]
print("One registry lists the other as verified and up")
