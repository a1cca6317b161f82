"""python-a2a, which speaks a dialect of its own, with its own client."""

import logging

from harness import Case, check, console_is_served, model
from python_a2a import A2AClient, A2AServer, Message, MessageRole, TextContent, run_server


class Answering(A2AServer):
    def handle_message(self, message):
        return Message(content=TextContent(text=model()), role=MessageRole.AGENT)


def serve(port):
    run_server(Answering(url=f"http://127.0.0.1:{port}", name="python-a2a"), host="127.0.0.1", port=port)


async def call(url):
    logging.disable()
    return A2AClient(url).ask("Weather?")


check(Case("python-a2a", serve, call, finding="nonstandard-endpoint", then=console_is_served))
