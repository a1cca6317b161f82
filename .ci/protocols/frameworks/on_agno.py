"""Agno's AgentOS, whose cards name the path of one operation, with its own client."""

from dataclasses import dataclass

import uvicorn
from agno.agent import Agent
from agno.client.a2a import A2AClient
from agno.models.base import Model
from agno.models.response import ModelResponse
from agno.os import AgentOS
from harness import Case, check, console_is_served, model


@dataclass
class Stub(Model):
    id: str = "stub"

    def invoke(self, *arguments, **options):
        return ModelResponse(role="assistant", content=model())

    async def ainvoke(self, *arguments, **options):
        return self.invoke()

    def invoke_stream(self, *arguments, **options):
        yield self.invoke()

    async def ainvoke_stream(self, *arguments, **options):
        yield self.invoke()

    def _parse_provider_response(self, response, **options):
        return response

    _parse_provider_response_delta = _parse_provider_response


def serve(port):
    agent = Agent(id="sky", name="Agno", description="Answers.", model=Stub(), telemetry=False)
    uvicorn.run(AgentOS(agents=[agent], a2a_interface=True, telemetry=False).get_app(), port=port)


async def call(url):
    return (await A2AClient(url).send_message("Weather?")).content


check(Case("Agno", serve, call, path="/a2a/agents/sky", finding="operation-endpoint", then=console_is_served))
