"""FastA2A, the server of Pydantic AI, with its own client."""

import asyncio
from contextlib import asynccontextmanager

import uvicorn
from fasta2a import FastA2A, Worker
from fasta2a.broker import InMemoryBroker
from fasta2a.client import A2AClient
from fasta2a.storage import InMemoryStorage
from harness import Case, check, model


class Answering(Worker):
    async def run_task(self, params):
        await self.storage.update_task(params["id"], state="completed", new_artifacts=self.build_artifacts(model()))

    async def cancel_task(self, params):
        raise NotImplementedError

    def build_message_history(self, history):
        return history

    def build_artifacts(self, result):
        return [{"artifact_id": "answer", "parts": [{"text": result}]}]


def serve(port):
    storage, broker = InMemoryStorage(), InMemoryBroker()

    @asynccontextmanager
    async def lifespan(app):
        async with app.task_manager, Answering(broker=broker, storage=storage).run():
            yield

    uvicorn.run(FastA2A(storage=storage, broker=broker, url=f"http://127.0.0.1:{port}", lifespan=lifespan), port=port)


async def call(url):
    client = A2AClient(url, fetch_card=True)
    sent = (await client.send_message({"role": "user", "parts": [{"text": "Weather?"}], "message_id": "m"}))["result"]
    task = sent.get("task", sent)
    while task["status"]["state"] in ("submitted", "working"):
        await asyncio.sleep(0.05)
        task = (await client.get_task(task["id"]))["result"]
    return str(task)


check(Case("FastA2A", serve, call))
