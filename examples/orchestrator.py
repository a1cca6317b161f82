"""Has a task done by the agents that an agentdex registry finds, step by step, with fail-over.

    pip install a2a-sdk
    agentdex demo
    python examples/orchestrator.py http://127.0.0.1:8080 ["A task, in one step or several"]

On a private registry, set AGENTDEX_TOKEN to an API key.
"""

import asyncio
import os
import sys
from typing import Any

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.types import AgentCard, Role, SendMessageRequest, TaskState
from google.protobuf.json_format import ParseDict

Json = dict[str, Any]

# What this program can speak, and that it has no credentials for agents.
BINDINGS = ["JSONRPC", "HTTP+JSON"]
FILTERS = {"protocol": ["1.0", "0.3"], "binding": BINDINGS, "auth": "none"}
MAX_FAILED_CALLS = 8


class TaskError(Exception):
    """A step was not done."""


async def route(registry: httpx.AsyncClient, task: str, exclude: list[str]) -> Json:
    """Asks who can do a task. With the cards in the answer, the SDK never needs the registry's key."""
    question = {"task": task, "filters": FILTERS, "limit": 1, "exclude": exclude, "includeCard": True}
    answer: Json = (await registry.post("/route", json=question)).raise_for_status().json()
    return answer


async def call(candidate: Json, interface: Json, text: str) -> str:
    """Sends a message to one replica, with an HTTP client that holds no key, and returns the answer."""
    card = ParseDict(candidate["card"] | {"supportedInterfaces": [interface]}, AgentCard(), ignore_unknown_fields=True)
    name = "X-A2A-Extensions" if interface["protocolVersion"].startswith("0.") else "A2A-Extensions"
    headers = {name: ", ".join(candidate["requiredExtensions"])} if candidate["requiredExtensions"] else {}
    http = httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(120, connect=5))
    config = ClientConfig(httpx_client=http, streaming=False, supported_protocol_bindings=BINDINGS)
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
    async with await create_client(card, config) as agent:
        [reply] = [reply async for reply in agent.send_message(request)]
    if reply.HasField("message"):
        return str(get_message_text(reply.message))
    if reply.task.status.state != TaskState.TASK_STATE_COMPLETED:
        state = TaskState.Name(reply.task.status.state)
        raise TaskError(f"{candidate['name']} ended in {state}: {get_message_text(reply.task.status.message)}")
    answers = [get_artifact_text(artifact) for artifact in reply.task.artifacts]
    return "\n".join(answers) or str(get_message_text(reply.task.status.message))


async def do_step(registry: httpx.AsyncClient, step: Json, material: str) -> str:
    """Tries the best candidate, then its replicas, and then whoever else the registry offers.

    A call that fails may still have been carried out. Do not repeat a step such as a payment this way.
    """
    failed: list[str] = []
    candidates = step["candidates"]
    while candidates and len(failed) < MAX_FAILED_CALLS:
        candidate = candidates[0]
        for replica in [candidate, *candidate["alternatives"]]:
            try:
                answer = await call(candidate, replica["interface"], f"{material}\n\n{step['text']}".strip())
            except TaskError:
                raise
            except Exception as error:
                print(f"{replica['agentId']} failed: {error!r}")
                failed.append(replica["agentId"])
                # If the registry's own probe fails too, no other caller is offered this replica.
                await registry.post(f"/agents/{replica['agentId']}/recheck", timeout=60)
            else:
                print(f"{step['text']}\n  {candidate['name']}: {answer}\n")
                return answer
        candidates = (await route(registry, step["text"], failed))["candidates"]
    raise TaskError(f"No working agent can do this: {step['text']}")


async def do(registry: httpx.AsyncClient, task: str) -> str:
    """Does a task's steps in order, each on the answer of the one before."""
    steps = (await route(registry, task, []))["steps"]
    if undoable := [step["text"] for step in steps if not step["candidates"]]:
        raise TaskError(f"No agent can do this: {'; '.join(undoable)}")
    answer = ""
    for step in steps:
        answer = await do_step(registry, step, answer)
    return answer


async def main(base: str = "http://127.0.0.1:8080", *words: str) -> None:
    key = os.environ.get("AGENTDEX_TOKEN")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with httpx.AsyncClient(base_url=f"{base.rstrip('/')}/api/v1", headers=headers, timeout=30) as registry:
        if words:
            await do(registry, " ".join(words))
            return
        print("In series, the second step working on the first's answer:\n")
        await do(registry, "What is the weather forecast for Lisbon this weekend? Then summarise this text.")
        print("In parallel:\n")
        await asyncio.gather(do(registry, "Convert 250 dollars to euros"), do(registry, "Track parcel 48213"))


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except (TaskError, httpx.HTTPError) as error:
        sys.exit(str(error))
