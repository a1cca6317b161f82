"""The example and the recipes of docs/clients.md, on a private registry whose key no agent may see."""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from harness import ANSWER, SCRATCH, Server, recheck, registry, running
from on_sdk_1 import serve

ROOT = Path(__file__).parents[3]
KEY = registry.post("/admin/keys", json={"name": "caller", "scope": "read"}).raise_for_status().json()["token"]
WEATHER = "What is the weather forecast for Oslo?"


def agent(name: str, skill: str) -> Server:
    skills = [{"id": "main", "name": name, "description": skill, "tags": ["test"]}]
    capabilities = {"extensions": [{"uri": "urn:example:needed", "required": True}]}
    return Server(partial(serve, name=name, description=skill, skills=skills, capabilities=capabilities))


def run(*command: object) -> str:
    environment = os.environ | {"AGENTDEX_TOKEN": KEY}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=180)
    assert done.returncode == 0 and ANSWER in done.stdout, done
    return done.stdout


def offered() -> list[str]:
    [candidate] = registry.post("/route", json={"task": WEATHER, "limit": 1}).json()["candidates"]
    return [replica["agentId"] for replica in [candidate, *candidate["alternatives"]]]


def check_recipes() -> None:
    section = (ROOT / "docs/clients.md").read_text().split("## Calling a listed agent")[1].split("\n## ")[0]
    recipes = re.findall(r"```(python|js)\n(.*?)```", section, re.DOTALL)
    assert len(recipes) == 3, "one for each SDK, and one for ADK"
    for language, code in recipes:
        program, name = (sys.executable, "recipe.py") if language == "python" else ("node", "recipe.mjs")
        (SCRATCH / name).write_text(code)
        run(program, SCRATCH / name)
    print("The recipes call the agent that the registry finds")


def check_fail_over(replicas: list[Server], ids: list[str]) -> None:
    replicas[0].kill()
    assert ids[0] in offered()
    task = f"{WEATHER} Then translate the text into French."
    # Any replica may come first, so the example runs until it meets the dead one.
    for _ in range(60):
        output = run(sys.executable, ROOT / "examples/orchestrator.py", os.environ["AGENTDEX_SERVER"], task)
        assert f"Translator: {ANSWER}, given: {ANSWER}" in output, output
        if f"{ids[0]} failed" in output:
            break
    assert sorted(offered()) == sorted(ids[1:])

    replicas[1].kill()
    started = time.monotonic()
    recheck(ids[1])
    assert offered() == ids[2:]
    print(f"The example fails over, and a dead replica left routing {time.monotonic() - started:.2f} s after a recheck")


def main() -> None:
    servers = [agent("Weather", "Gives the weather forecast for any city, such as Oslo.") for _ in range(3)]
    with running([*servers, agent("Translator", "Translates a text into French.")]) as servers:
        ids = [server.register() for server in servers]
        assert all(recheck(each)["status"] == "up" for each in ids)
        check_recipes()
        check_fail_over(servers[:3], ids[:3])
        seen = "".join((server.folder / "runs.headers").read_text() for server in servers)
    assert "python-httpx" in seen and "node" in seen, "the agents' headers were not kept"
    assert KEY not in seen and "authorization" not in seen, "an agent was sent the registry's key"
    print("No agent was sent the registry's key")


main()
