"""Usage: agent_0_3.py PORT ORIGIN. Two agents on a2a-sdk 0.3, each with an extended card."""

import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentSkill
from starlette.applications import Starlette
from starlette.routing import Mount


class Idle(AgentExecutor):
    async def execute(self, *_: object) -> None:
        raise NotImplementedError

    cancel = execute


def mount(name: str, binding: str, endpoint: str, extra: str) -> Mount:
    def card(*skills: str) -> AgentCard:
        return AgentCard(
            name=name,
            description=f"Works on {name}.",
            version="1",
            url=f"{sys.argv[2]}/three/{name}{endpoint}",
            preferred_transport=binding,
            capabilities=AgentCapabilities(),
            supports_authenticated_extended_card=True,
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[AgentSkill(id=it, name=f"Handle {it}", description=f"Handles {it}.", tags=[it]) for it in skills],
        )

    application = A2AStarletteApplication if binding == "JSONRPC" else A2ARESTFastAPIApplication
    handler = DefaultRequestHandler(Idle(), InMemoryTaskStore())
    return Mount(f"/three/{name}", application(card(name), handler, extended_agent_card=card(name, extra)).build())


routes = [mount("taxes", "JSONRPC", "/", "audits"), mount("budgets", "HTTP+JSON", "", "layoffs")]
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
