"""a2a-sdk 0.3 in each binding: healthy, with no task look-up, and with a task store that fails."""

import asyncio
from functools import partial

import grpc
import httpx
import uvicorn
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory, create_text_message_object
from a2a.grpc import a2a_pb2_grpc
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, MethodNotFoundError, Part, TextPart
from a2a.utils import new_task
from a2a.utils.errors import ServerError
from harness import Case, check, free_port, model

BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"]


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        answer, task = model(), new_task(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.add_artifact([Part(TextPart(text=answer))])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


class NoLookup(DefaultRequestHandler):
    async def on_get_task(self, params, context=None):
        raise ServerError(error=MethodNotFoundError())


class FailingStore(InMemoryTaskStore):
    async def get(self, *arguments, **options):
        raise ConnectionError("the database is away")

    save = get


class GrpcNoLookup(GrpcHandler):
    GetTask = a2a_pb2_grpc.A2AServiceServicer.GetTask


def serve(port, binding, lookup=True, store=InMemoryTaskStore):
    async def main():
        address = f"127.0.0.1:{free_port()}" if binding == "GRPC" else f"http://127.0.0.1:{port}"
        card = AgentCard(
            name="Python 0.3",
            description="Answers.",
            version="1",
            url=address,
            preferred_transport=binding,
            capabilities={"streaming": False},
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[{"id": "answer", "name": "Answer", "description": "Answers.", "tags": ["test"]}],
        )
        handler = (DefaultRequestHandler if lookup else NoLookup)(Executor(), store())
        if binding == "GRPC":
            server = grpc.aio.server()
            servicer = (GrpcHandler if lookup else GrpcNoLookup)(card, handler)
            a2a_pb2_grpc.add_A2AServiceServicer_to_server(servicer, server)
            server.add_insecure_port(address)
            await server.start()
        application = A2ARESTFastAPIApplication if binding == "HTTP+JSON" else A2AStarletteApplication
        await uvicorn.Server(uvicorn.Config(application(card, handler).build(), port=port)).serve()

    asyncio.run(main())


async def call(url):
    async with httpx.AsyncClient() as http:
        config = ClientConfig(
            httpx_client=http, supported_transports=BINDINGS, grpc_channel_factory=grpc.aio.insecure_channel
        )
        client = ClientFactory(config).create(await A2ACardResolver(http, url).get_agent_card())
        return str([reply async for reply in client.send_message(create_text_message_object(content="Weather?"))])


def cases():
    for binding in BINDINGS:
        name, agent = f"a2a-sdk 0.3 over {binding}", partial(serve, binding=binding)
        yield Case(name, agent, call)
        yield Case(f"{name}, with no look-up", partial(agent, lookup=False), call, finding="no-task-lookup")
        yield Case(f"{name}, with no database", partial(agent, store=FailingStore), call, works=False)


check(*cases())
