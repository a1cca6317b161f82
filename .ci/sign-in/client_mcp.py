"""Usage: client_mcp.py REGISTRY PROVIDER. The official MCP client gets into a private registry with a token."""

import asyncio
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth, ClientCredentialsAuth
from mcp.client.streamable_http import streamable_http_client


async def search(server: str, auth: httpx2.Auth) -> None:
    async with httpx2.AsyncClient(auth=auth) as http, Client(streamable_http_client(server, http_client=http)) as mcp:
        result = await mcp.call_tool("search_agents", {})
        assert not result.is_error and result.structured_content["agents"] == [], result


async def main(registry: str, provider: str) -> None:
    server = f"{registry}/mcp"
    visits: list[asyncio.Task[None]] = []

    async def log_in(url: str) -> None:
        async with httpx2.AsyncClient(follow_redirects=True, timeout=60) as browser:
            login_page = await browser.get(url)
            assert str(login_page.url).startswith(provider), login_page.url
            await browser.post(login_page.url, data={"account": "member"})

    async def open_url(url: str) -> None:
        visits.append(asyncio.create_task(log_in(url)))

    # It is told only the server's address, and finds the provider by the registry's challenge.
    await asyncio.wait_for(search(server, BrowserAuth("agentdex checks", open_url=open_url)), 120)
    assert len(visits) == 1, visits
    await visits[0]

    secret = "a-secret-for-these-checks-only"
    job = ClientCredentialsAuth(server, issuer=provider, client_id="job", client_secret=secret, scopes=["agents"])
    await search(server, job)
    print("mcp gets in for a person, having found the provider by itself, and for a job")


asyncio.run(main(*sys.argv[1:]))
