"""Usage: probes.py REGISTRY PYTHON_1_AGENT OTHER_AGENT..."""

import json
import sys

import httpx
from registry import operator, register_and_probe

PATHS = ["rpc", "rpc-stream", "rest", "rest-stream"]
MISDECLARED = ["rpc-misdeclared", "rest-misdeclared"]


def check_probe(registry: httpx.Client, url: str) -> dict:
    listing = register_and_probe(registry, url)
    assert listing["health"]["status"] == "up", (url, listing["health"])
    codes = [finding["code"] for finding in listing["findings"]]
    assert ("endpoint-version-mismatch" in codes) == url.endswith("misdeclared"), (url, codes)
    return listing


def check_console(registry: httpx.Client, listing: dict) -> None:
    def call(route: str, **body: str) -> list[dict]:
        response = registry.post(f"/agents/{listing['id']}/{route}", json=body)
        assert response.status_code == 200, (listing["name"], response.text)
        return [json.loads(line) for line in response.text.splitlines()]

    asked = call("messages", text="Hello")[-1]
    assert asked.get("state") == "input-required", (listing["name"], asked)
    assert asked["parts"] == [{"kind": "text", "text": "Echo what?"}], asked

    echo = [{"kind": "text", "text": "天气 café"}, {"kind": "data", "data": {"said": "天气 café"}}]
    events = call("messages", text="天气 café", taskId=asked["taskId"], contextId=asked["contextId"])
    assert events[-1].get("state") == "completed", (listing["name"], events)
    assert [event["artifact"]["parts"] for event in events if "artifact" in event] == [echo], events
    [task] = call("tasks/get", taskId=asked["taskId"])
    assert (task["state"], task["artifacts"][0]["parts"]) == ("completed", echo), task

    [task] = call("tasks/cancel", taskId=call("messages", text="Hello")[-1]["taskId"])
    assert task["state"] == "canceled", (listing["name"], task)

    # This answer comes in a status message, which only the history keeps once the task completes.
    events = call("messages", text="Briefly")
    assert [part["text"] for event in events for part in event["parts"]] == ["Brief."], (listing["name"], events)

    for task_id in [asked["taskId"], "5f0c2f6e-0b7a-4d57-9c1e-3a8d6b2f4e10"]:
        refusal = registry.post(f"/agents/{listing['id']}/messages", json={"text": "Again", "taskId": task_id})
        assert refusal.json().get("taskOver"), (listing["name"], refusal.text)


def main(base: str, *agents: str) -> None:
    registry = operator(base)
    for agent in agents:
        paths = PATHS + MISDECLARED if agent == agents[0] else PATHS
        listings = [check_probe(registry, f"{agent}/{path}") for path in paths]
        assert httpx.get(f"{agent}/runs").json() == 0, "a probe started a task"
        for listing in listings:
            check_console(registry, listing)
            print(f"{listing['name']}: up, and answers the console")
        assert httpx.get(f"{agent}/runs").json() == 4 * len(paths)


main(*sys.argv[1:])
