"""An echo agent on a2a-sdk 1.x, under one path for each binding. /runs counts its executions."""

import sys

import uvicorn
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

PORT = int(sys.argv[1])


class Echo(AgentExecutor):
    runs = 0

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        Echo.runs += 1
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
            if context.get_user_input() == "Briefly":
                await updater.start_work(updater.new_agent_message([new_text_part("Brief.")]))
                await updater.complete()
                return
            await updater.requires_input(updater.new_agent_message([new_text_part("Echo what?")]))
            return
        await updater.start_work()
        text = context.get_user_input()
        await updater.add_artifact([new_text_part(text), new_data_part({"said": text})])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def mount(path: str, binding: str, streaming: bool, declared: str = "1.0") -> Mount:
    url = f"http://127.0.0.1:{PORT}/{path}"
    card = AgentCard(
        name=f"Python 1 {path}",
        description="Echoes.",
        version="1",
        supported_interfaces=[AgentInterface(url=url, protocol_binding=binding, protocol_version=declared)],
        capabilities=AgentCapabilities(streaming=streaming),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="echo", name="Echo", description="Echoes.", tags=["echo"])],
    )
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
    endpoint = create_jsonrpc_routes(handler, "/") if binding == "JSONRPC" else create_rest_routes(handler)
    return Mount(f"/{path}", routes=create_agent_card_routes(card) + endpoint)


routes = [
    Route("/runs", lambda _: JSONResponse(Echo.runs)),
    mount("rpc", "JSONRPC", False),
    mount("rpc-stream", "JSONRPC", True),
    mount("rest", "HTTP+JSON", False),
    mount("rest-stream", "HTTP+JSON", True),
    mount("rpc-misdeclared", "JSONRPC", True, declared="0.3"),
    mount("rest-misdeclared", "HTTP+JSON", False, declared="0.3"),
]
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=PORT, log_level="error")
