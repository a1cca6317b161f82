"""Usage: client_mcp.py DEMO. The official MCP client lists and calls every tool."""

import asyncio
import sys

from mcp import Client


async def use_every_tool(client: Client) -> None:
    called = set()

    async def call(tool: str, **arguments: object) -> dict:
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result
        assert "untrusted" in result.structured_content["notice"]
        called.add(tool)
        return result.structured_content

    tools = (await client.list_tools()).tools
    assert all(tool.description and tool.output_schema and tool.annotations.read_only_hint for tool in tools)

    found = await call("search_agents", query="翻译", filters={"health": "up"})
    assert found["agents"][0]["name"] == "译桥翻译助手", found
    best = (await call("route_task", task="Convert 250 dollars to euros"))["candidates"][0]
    agent = await call("get_agent", id=best["agentId"])
    assert (agent["name"], agent["skills"][0]["id"]) == ("Tally Currency Exchange", "convert"), agent
    assert (await call("recheck_agent", id=best["agentId"]))["health"]["status"] == "up"
    [again] = (await call("route_task", task="Convert 250 dollars to euros", includeCard=True, limit=1))["candidates"]
    assert again["card"]["supportedInterfaces"][0] == best["interface"], again
    assert (await call("check_card", url=best["cardUrl"]))["verified"]
    refused = await call("check_card", cardText="<html></html>")
    assert not refused["listable"] and refused["findings"], refused
    assert called == {tool.name for tool in tools}

    mistake = await client.call_tool("search_agents", {"filters": {"tags": "x"}})
    assert mistake.is_error and "`tag`" in mistake.content[0].text, mistake


async def main(demo: str) -> None:
    for mode in "auto", "legacy":
        async with Client(f"{demo}/mcp", mode=mode) as client:
            await use_every_tool(client)
    print("mcp lists and calls every tool, with and without the older handshake")


asyncio.run(main(sys.argv[1]))
