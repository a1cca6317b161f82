"""Plans a weekend with agents that an agentdex registry finds.

    pip install a2a-sdk
    agentdex demo
    python examples/orchestrator.py http://127.0.0.1:8080
"""

import asyncio
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.types import Role, SendMessageRequest

# What this program can speak, and that it has no credentials.
FILTERS = {"protocol": ["1.0", "0.3"], "binding": ["JSONRPC", "HTTP+JSON"], "auth": "none"}


async def find(registry: str, task: str) -> dict:
    """The registry's best candidate for a task."""
    async with httpx.AsyncClient() as http:
        question = {"task": task, "filters": FILTERS, "limit": 1}
        response = await http.post(f"{registry}/api/v1/route", json=question)
    candidates = response.raise_for_status().json()["candidates"]
    if not candidates:
        raise LookupError(f"no agent can do this: {task}")
    return candidates[0]


async def delegate(registry: str, task: str, material: str | None = None) -> str:
    """Has the best agent for a task do it, on the material if there is any."""
    candidate = await find(registry, task)
    config = ClientConfig(streaming=False, supported_protocol_bindings=FILTERS["binding"])
    request = SendMessageRequest(message=new_text_message(material or task, role=Role.ROLE_USER))
    async with await create_client(f"{registry}/api/v1/agents/{candidate['agentId']}/", config) as agent:
        [reply] = [reply async for reply in agent.send_message(request)]

    if reply.HasField("message"):
        answer = get_message_text(reply.message)
    else:
        answer = "\n".join(get_artifact_text(artifact) for artifact in reply.task.artifacts)
    print(f"{task}\n  {candidate['name']}: {answer}\n")
    return answer


async def main(registry: str) -> None:
    print("In series, the second working on the first's answer:\n")
    forecast = await delegate(registry, "What is the weather forecast for Lisbon this weekend?")
    await delegate(registry, "Summarise this text", forecast)

    print("In parallel:\n")
    await asyncio.gather(
        delegate(registry, "Convert 250 dollars to euros"),
        delegate(registry, "Track parcel 48213"),
    )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1].rstrip("/") if len(sys.argv) > 1 else "http://127.0.0.1:8080"))
