"""Google's ADK: an agent served by `to_a2a`, and called by `RemoteA2aAgent`."""

import logging

import uvicorn
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from harness import Case, check, model


class Stub(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=Content(role="model", parts=[Part(text=model())]))


def serve(port):
    agent = LlmAgent(name="adk_agent", description="Answers.", model=Stub(model="stub"))
    uvicorn.run(to_a2a(agent, host="127.0.0.1", port=port), port=port)


async def call(url):
    logging.disable()
    remote = RemoteA2aAgent("remote", f"{url}/.well-known/agent-card.json")
    return str(await InMemoryRunner(remote).run_debug("Weather?", quiet=True))


check(Case("ADK", serve, call))
