"""Runs agents in processes of their own, and compares the registry's verdicts with real calls."""

import asyncio
import multiprocessing
import os
import socket
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

ANSWER = "Sunny in Oslo"
SCRATCH = Path(os.environ["SCRATCH"])
registry = httpx.Client(
    base_url=f"{os.environ['AGENTDEX_SERVER']}/api/v1",
    headers={"Authorization": f"Bearer {os.environ['AGENTDEX_ADMIN_TOKEN']}"},
    timeout=60,
)


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def model() -> str:
    """Stands in for an agent's model, and counts its runs."""
    with open(os.environ["RUNS"], "a") as runs:
        runs.write("run\n")
    return ANSWER


class Server:
    """An agent's process. `serve` takes the port, and never returns."""

    def __init__(self, serve: Callable[[int], object], path: str = "") -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}{path}"
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        (self.folder / "runs").touch()
        self.process = multiprocessing.get_context("fork").Process(target=self.run, args=[serve])
        self.process.start()

    def run(self, serve: Callable[[int], object]) -> None:
        os.environ["RUNS"] = str(self.folder / "runs")
        log = os.open(self.folder / "log", os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        serve(self.port)

    def runs(self) -> int:
        return len((self.folder / "runs").read_text().splitlines())

    def register(self) -> str:
        """Lists the agent once it listens, and returns its id."""
        for _ in range(600):
            with socket.socket() as caller:
                if caller.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            assert self.process.is_alive(), (self.folder / "log").read_text()
            time.sleep(0.1)
        response = registry.post("/agents", json={"url": self.url})
        assert response.is_success, response.text
        return response.json()["id"]

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


@contextmanager
def running(servers: list[Server]) -> Iterator[list[Server]]:
    try:
        yield servers
    finally:
        for server in servers:
            server.kill()


def recheck(agent: str) -> dict:
    return registry.post(f"/agents/{agent}/recheck").raise_for_status().json()["health"]


def console_is_served(agent: str) -> None:
    relayed = registry.post(f"/agents/{agent}/messages", json={"text": "Weather?"})
    assert ANSWER in relayed.text, relayed.text


@dataclass
class Case:
    name: str
    serve: Callable[[int], object]
    # The framework's own client: from the agent's address to the text of its reply.
    call: Callable[[str], Awaitable[str]]
    path: str = ""
    finding: str | None = None
    works: bool = True
    # A client that follows its card fails, but the registry finds the form that works.
    is_misdeclared: bool = False
    # More to check while it runs, given the listing's id.
    then: Callable[[str], None] | None = None


def completes(case: Case, url: str) -> tuple[bool, str]:
    try:
        reply = asyncio.run(case.call(url))
    except Exception as error:
        return False, repr(error)
    return ANSWER in reply, reply


def check(*cases: Case) -> None:
    # All are forked before any call, because gRPC's threads do not survive a fork.
    with running([Server(case.serve, case.path) for case in cases]) as servers:
        for case, server in zip(cases, servers, strict=True):
            agent = server.register()
            health = recheck(agent)
            assert server.runs() == 0, f"{case.name}: a probe started a task"
            works, reply = completes(case, server.url)
            assert works == (case.works and not case.is_misdeclared), (case.name, reply)
            assert health["status"] == ("up" if case.works else "broken"), (case.name, health)
            assert server.runs() > 0 or not works, f"{case.name}: its runs are not counted"
            codes = [finding["code"] for finding in registry.get(f"/agents/{agent}").json()["findings"]]
            assert case.finding is None or case.finding in codes, (case.name, codes)
            if case.then:
                case.then(agent)

            server.kill()
            assert not completes(case, server.url)[0], case.name
            assert recheck(agent)["status"] == "down", case.name
            print(f"{case.name}: {health['status']}, then down, as real calls find")
