"""@a2a-js/sdk in each binding: healthy, with no task look-up, and with a required extension."""

import html
import os
import re
import subprocess
import sys
from functools import partial

from harness import ANSWER, SCRATCH, Case, check, console_is_served, registry

SCRIPT = str(SCRATCH / "sdk_agent.mjs")
RUNNERS = {"curl": ["sh", "call.sh"], "Python": [sys.executable, "call.py"], "JavaScript": ["node", "call.mjs"]}


def serve(port, binding, trait="none"):
    os.execvp("node", ["node", SCRIPT, "serve", str(port), binding, trait])


async def call(url):
    done = subprocess.run(["node", SCRIPT, "call", url], capture_output=True, text=True, timeout=60)
    return done.stdout or done.stderr


def console_and_snippets_are_served(agent):
    console_is_served(agent)
    page = registry.get(f"{os.environ['AGENTDEX_SERVER']}/agents/{agent}").raise_for_status().text
    for language, (program, name) in RUNNERS.items():
        [code] = re.findall(f'aria-label="{language}"><code>(.*?)</code>', page, re.DOTALL)
        (SCRATCH / name).write_text(html.unescape(code))
        done = subprocess.run([program, SCRATCH / name], capture_output=True, text=True, timeout=120)
        assert ANSWER in done.stdout, (language, done)


def cases():
    for binding in "JSONRPC", "HTTP+JSON":
        name, agent = f"@a2a-js/sdk over {binding}", partial(serve, binding=binding)
        yield Case(name, agent, call)
        yield Case(f"{name}, with no look-up", partial(agent, trait="no-lookup"), call, finding="no-task-lookup")
    extended = partial(serve, binding="JSONRPC", trait="extension")
    yield Case("@a2a-js/sdk with a required extension", extended, call, then=console_and_snippets_are_served)


check(*cases())
