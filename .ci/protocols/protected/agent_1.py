"""Usage: agent_1.py PORT ORIGIN. Two agents on a2a-sdk 1.x, each with an extended card."""

import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from starlette.routing import Mount


class Idle(AgentExecutor):
    async def execute(self, *_: object) -> None:
        raise NotImplementedError

    cancel = execute


def mount(name: str, binding: str, endpoint: str, extra: str) -> Mount:
    def card(*skills: str) -> AgentCard:
        url = f"{sys.argv[2]}/one/{name}{endpoint}"
        return AgentCard(
            name=name,
            description=f"Works on {name}.",
            version="1",
            supported_interfaces=[AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")],
            capabilities=AgentCapabilities(extended_agent_card=True),
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[AgentSkill(id=it, name=f"Handle {it}", description=f"Handles {it}.", tags=[it]) for it in skills],
        )

    handler = DefaultRequestHandler(Idle(), InMemoryTaskStore(), card(name), extended_agent_card=card(name, extra))
    routes = create_jsonrpc_routes(handler, endpoint) if binding == "JSONRPC" else create_rest_routes(handler)
    return Mount(f"/one/{name}", routes=create_agent_card_routes(card(name)) + routes)


routes = [mount("invoices", "JSONRPC", "/rpc", "chargebacks"), mount("payroll", "HTTP+JSON", "", "bonuses")]
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
