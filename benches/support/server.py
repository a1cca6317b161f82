"""A registry under measurement, for the benchmarks in Python. It needs Linux."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TOKEN = "a-token-for-this-benchmark-only"


@contextmanager
def registry(program: str, folder: str, flags: str) -> Iterator[tuple[str, int]]:
    """Runs a registry that reaches only loopback, and yields its address and process id."""
    flags += " --listen=127.0.0.1:0 --no-semantic --only-allowed --allow=127.0.0.0/8 --log=error"
    command = [program, "serve", *flags.split(), "--admin-token", TOKEN, "--data-dir", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            words = process.stdout.readline().split()
            yield next(word for word in words if word.startswith("http")).rstrip("/"), process.pid
        finally:
            process.terminate()


def ask(url: str, body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json", "a2a-version": "1.0"}
    headers["accept"] = "application/json, text/event-stream" if url.endswith("/mcp") else "*/*"
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as answer:
        return bytes(answer.read())


def cpu_ms(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def wait_until_idle(pid: int) -> None:
    """Waits for the work that follows a start, which would count against the first pages."""
    before = 0.0
    while (now := cpu_ms(pid)) - before > 50:
        before = now
        time.sleep(2)
