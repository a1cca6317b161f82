"""Usage: client_python_1.py DEMO. a2a-sdk 1.x asks the registry, then calls the demo's agents."""

import asyncio
import sys

import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import get_data_parts, get_message_text, new_data_message, new_text_message
from a2a.types import CancelTaskRequest, GetTaskRequest, Message, Role, SendMessageRequest, StreamResponse, TaskState
from a2a.utils.errors import TaskNotFoundError
from a2a.utils.signing import create_signature_verifier
from jwt import PyJWKSet

DEMO = sys.argv[1]
verify = create_signature_verifier(lambda kid, jku: PyJWKSet.from_dict(httpx.get(jku).json())[kid], ["EdDSA"])


def text(words: str) -> Message:
    return new_text_message(words, role=Role.ROLE_USER)


def listing_url(name: str) -> str:
    [agent] = httpx.get(f"{DEMO}/api/v1/agents", params={"name": name}).json()["results"]
    return f"{DEMO}/api/v1/agents/{agent['id']}/"


async def send(url: str, message: Message, **options: object) -> list[StreamResponse]:
    config = ClientConfig(supported_protocol_bindings=["JSONRPC", "HTTP+JSON"])
    async with await create_client(url, config, **options) as client:
        return [event async for event in client.send_message(SendMessageRequest(message=message))]


async def ask_the_registry() -> None:
    question = {"task": "weather forecast", "filters": {"verified": True}, "limit": 1}
    for message in text("What is the weather forecast for Lisbon?"), new_data_message(question, role=Role.ROLE_USER):
        [reply] = await send(DEMO, message, signature_verifier=verify)
        assert get_data_parts(reply.message.parts)[0]["candidates"][0]["name"] == "Skyward Weather", reply
        assert "Skyward Weather" in get_message_text(reply.message)
    async with await create_client(DEMO) as client:
        try:
            await client.get_task(GetTaskRequest(id="none"))
        except TaskNotFoundError:
            return
    raise AssertionError("the registry gave a task")


async def resolve_every_listing() -> None:
    for headers in {}, {"A2A-Version": "1.0"}:
        async with httpx.AsyncClient(headers=headers) as http:
            await A2ACardResolver(http, DEMO).get_agent_card(signature_verifier=verify)
            for agent in httpx.get(f"{DEMO}/api/v1/agents").json()["results"]:
                card = await A2ACardResolver(http, f"{DEMO}/api/v1/agents/{agent['id']}/").get_agent_card()
                assert card.name == agent["name"] and card.supported_interfaces
                assert bool(card.security_requirements) == (agent["auth"] != ["none"]), card


async def call_the_agents() -> None:
    events = await send(listing_url("Skyward Weather"), text("Lisbon"), signature_verifier=verify)
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED, events
    events = await send(listing_url("Lintel Code Review"), text("Review this"))
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED, events

    config = ClientConfig(streaming=False, polling=True, supported_protocol_bindings=["HTTP+JSON"])
    async with await create_client(listing_url("Deep Field Research"), config) as client:
        [started] = [event async for event in client.send_message(SendMessageRequest(message=text("Sleep")))]
        task = await client.cancel_task(CancelTaskRequest(id=started.task.id))
        assert task.status.state == TaskState.TASK_STATE_CANCELED, task


for check in ask_the_registry, resolve_every_listing, call_the_agents:
    asyncio.run(check())
print("a2a-sdk 1.x verifies the registry's card, gets the right agent and calls it")
