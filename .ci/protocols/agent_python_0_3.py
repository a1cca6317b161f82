"""An echo agent on a2a-sdk 0.3, under one path for each binding. /runs counts its executions."""

import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentSkill, DataPart, Part, TextPart
from a2a.utils import new_task
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

PORT = int(sys.argv[1])


class Echo(AgentExecutor):
    runs = 0

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        Echo.runs += 1
        task = context.current_task or new_task(context.message)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if not context.current_task:
            await event_queue.enqueue_event(task)
            if context.get_user_input() == "Briefly":
                await updater.start_work(updater.new_agent_message([Part(TextPart(text="Brief."))]))
                await updater.complete()
                return
            question = updater.new_agent_message([Part(TextPart(text="Echo what?"))])
            await updater.requires_input(question, final=True)
            return
        await updater.start_work()
        text = context.get_user_input()
        await updater.add_artifact([Part(TextPart(text=text)), Part(DataPart(data={"said": text}))])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def mount(path: str, binding: str, streaming: bool) -> Mount:
    card = AgentCard(
        name=f"Python 0.3 {path}",
        description="Echoes.",
        version="1",
        # With no final slash, so that Starlette redirects JSON-RPC calls.
        url=f"http://127.0.0.1:{PORT}/{path}",
        preferred_transport=binding,
        capabilities=AgentCapabilities(streaming=streaming),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="echo", name="Echo", description="Echoes.", tags=["echo"])],
    )
    application = A2AStarletteApplication if binding == "JSONRPC" else A2ARESTFastAPIApplication
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore())
    return Mount(f"/{path}", application(card, handler).build())


routes = [
    Route("/runs", lambda _: JSONResponse(Echo.runs)),
    mount("rpc", "JSONRPC", False),
    mount("rpc-stream", "JSONRPC", True),
    mount("rest", "HTTP+JSON", False),
    mount("rest-stream", "HTTP+JSON", True),
]
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=PORT, log_level="error")
