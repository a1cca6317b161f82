"""Calls to a registry's JSON API that several checks make."""

import os
import time

import httpx


def operator(base: str) -> httpx.Client:
    token = os.environ["AGENTDEX_ADMIN_TOKEN"]
    return httpx.Client(base_url=f"{base}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=30)


def register_and_probe(registry: httpx.Client, url: str) -> dict:
    """The listing, once its first probe is in."""
    response = registry.post("/agents", json={"url": url})
    assert response.status_code == 201, response.text
    for _ in range(150):
        listing = registry.get(f"/agents/{response.json()['id']}").json()
        if listing["health"]["status"] != "unchecked":
            return listing
        time.sleep(0.2)
    raise TimeoutError(f"{url} was never probed")
