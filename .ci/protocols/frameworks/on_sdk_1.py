"""a2a-sdk 1.x in each binding: healthy, with no task look-up, and with a task store that fails."""

import asyncio
import os
from functools import partial

import grpc
import uvicorn
from a2a.client import ClientConfig, create_client
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, Role, SendMessageRequest, Task, TaskState, TaskStatus, a2a_pb2_grpc
from a2a.utils.errors import MethodNotFoundError
from google.protobuf.json_format import ParseDict
from harness import Case, check, console_is_served, free_port, model
from starlette.applications import Starlette
from starlette.routing import Mount

BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"]


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        answer = f"{model()}, given: {context.get_user_input()}"
        status = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
        await event_queue.enqueue_event(Task(id=context.task_id, context_id=context.context_id, status=status))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.add_artifact([Part(text=answer)])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


class NoLookup(DefaultRequestHandler):
    async def on_get_task(self, params, context):
        raise MethodNotFoundError


class FailingStore(InMemoryTaskStore):
    async def get(self, *arguments, **options):
        raise ConnectionError("the database is away")

    save = get


class GrpcNoLookup(GrpcHandler):
    GetTask = a2a_pb2_grpc.A2AServiceServicer.GetTask


def noting_headers(app):
    """Keeps the headers of every request in a file beside the count of runs."""

    async def noting(scope, receive, send):
        with open(f"{os.environ['RUNS']}.headers", "a") as file:
            print(scope.get("headers"), scope.get("query_string"), file=file)
        await app(scope, receive, send)

    return noting


def serve(port, binding="JSONRPC", lookup=True, store=InMemoryTaskStore, prefix="", **members):
    async def main():
        address = f"127.0.0.1:{free_port()}" if binding == "GRPC" else f"http://127.0.0.1:{port}"
        card = {
            "name": "Python 1",
            "description": "Answers.",
            "version": "1",
            "supportedInterfaces": [{"url": address, "protocolBinding": binding, "protocolVersion": "1.0"}],
            "capabilities": {"streaming": False},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": [{"id": "answer", "name": "Answer", "description": "Answers.", "tags": ["test"]}],
        }
        card = ParseDict(card | members, AgentCard())
        handler = (DefaultRequestHandler if lookup else NoLookup)(Executor(), store(), card)
        routes = create_agent_card_routes(card)
        if binding == "GRPC":
            server = grpc.aio.server()
            a2a_pb2_grpc.add_A2AServiceServicer_to_server((GrpcHandler if lookup else GrpcNoLookup)(handler), server)
            server.add_insecure_port(address)
            await server.start()
        elif binding == "JSONRPC":
            routes += create_jsonrpc_routes(handler, "/")
        else:
            routes.append(Mount(prefix, routes=create_rest_routes(handler)))
        await uvicorn.Server(uvicorn.Config(noting_headers(Starlette(routes=routes)), port=port)).serve()

    asyncio.run(main())


async def call(url):
    config = ClientConfig(supported_protocol_bindings=BINDINGS, grpc_channel_factory=grpc.aio.insecure_channel)
    request = SendMessageRequest(message=new_text_message("Weather?", role=Role.ROLE_USER))
    async with await create_client(url, config) as client:
        return str([reply async for reply in client.send_message(request)])


def cases():
    for binding in BINDINGS:
        name, agent = f"a2a-sdk 1.x over {binding}", partial(serve, binding=binding)
        yield Case(name, agent, call)
        yield Case(f"{name}, with no look-up", partial(agent, lookup=False), call, finding="no-task-lookup")
        yield Case(f"{name}, with no database", partial(agent, store=FailingStore), call, works=False)
    yield Case(
        "a2a-sdk 1.x under /v1, with a card that names its origin",
        partial(serve, binding="HTTP+JSON", prefix="/v1"),
        call,
        finding="endpoint-path-mismatch",
        is_misdeclared=True,
        then=console_is_served,
    )


if __name__ == "__main__":
    check(*cases())
