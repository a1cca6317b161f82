"""Usage: client_python_0_3.py DEMO. a2a-sdk 0.3 asks the registry, then calls the demo's agents."""

import asyncio
import sys

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory, create_text_message_object
from a2a.types import AgentCard, Message, Task, TaskState
from a2a.utils.signing import create_signature_verifier
from jwt import PyJWKSet

DEMO = sys.argv[1]
verify = create_signature_verifier(lambda kid, jku: PyJWKSet.from_dict(httpx.get(jku).json())[kid], ["EdDSA"])


async def send(http: httpx.AsyncClient, card: AgentCard, text: str) -> Message | Task:
    client = ClientFactory(ClientConfig(httpx_client=http, supported_transports=["JSONRPC", "HTTP+JSON"])).create(card)
    events = [event async for event in client.send_message(create_text_message_object(content=text))]
    return events[-1] if isinstance(events[-1], Message) else events[-1][0]


async def main() -> None:
    async with httpx.AsyncClient() as http:
        registry = await A2ACardResolver(http, DEMO).get_agent_card(signature_verifier=verify)
        reply = await send(http, registry, "Convert 250 dollars to euros")
        assert reply.parts[1].root.data["candidates"][0]["name"] == "Tally Currency Exchange", reply

        cards = {}
        for agent in httpx.get(f"{DEMO}/api/v1/agents").json()["results"]:
            card = await A2ACardResolver(http, f"{DEMO}/api/v1/agents/{agent['id']}/").get_agent_card()
            assert bool(card.security) == (agent["auth"] != ["none"]), card
            cards[card.name] = card
        verify(cards["Tally Currency Exchange"])
        for name in "Tally Currency Exchange", "Skyward Weather", "Lintel Code Review", "Cocina de la Abuela":
            task = await send(http, cards[name], "Hello")
            assert task.status.state == TaskState.completed and task.artifacts, task
    print("a2a-sdk 0.3 verifies the registry's card, gets the right agent and calls it")


asyncio.run(main())
