"""Has a node send deliveries, and checks them with both Standard Webhooks libraries."""

import json
import subprocess

from rig import SCRATCH, Node, call, wait_until
from standardwebhooks import Webhook, WebhookVerificationError
from webhooks import EditedCards, Receiver


def accepts(secret: str, body: str, headers: dict[str, str]) -> bool:
    try:
        Webhook(secret).verify(body, headers)
    except WebhookVerificationError:
        return False
    return True


def check(node: Node) -> int:
    node.wait_ready()
    receiver, cards = Receiver(), EditedCards()
    subscription = receiver.subscribe(node)
    cards.edit(node, "tides", "Tides.")
    cards.edit(node, "tides", "Marées, 潮汐 and 🌊.")
    wait_until("the change arrives", lambda: len(receiver.requests) == 3)
    rotated = call(f"{node.base}/api/v1/subscriptions/{subscription['id']}/rotate", {})[1]
    cards.edit(node, "tides", "After the rotation.")
    wait_until("the last change arrives", lambda: len(receiver.requests) == 4)

    old, new, cases, expected = subscription["secret"], rotated["secret"], [], []
    for at, (headers, body) in enumerate(receiver.requests):
        for secret, text, is_valid in [(old, body, True), (new, body, at == 3), (old, f"{body} ", False)]:
            cases.append({"secret": secret, "body": text, "headers": headers})
            expected.append(is_valid)
    in_python = [accepts(**case) for case in cases]
    script = ["node", str(SCRATCH / "verify_webhooks.mjs")]
    in_javascript = json.loads(subprocess.check_output(script, input=json.dumps(cases), text=True))
    assert in_python == in_javascript == expected, (in_python, in_javascript, expected)
    return len(receiver.requests)


if __name__ == "__main__":
    registry = Node()
    try:
        print(f"Both libraries accept {check(registry)} deliveries, and refuse a changed body or another secret.")
    finally:
        registry.stop()
