"""Reaches a profile with the official MCP client, knowing only its Server Card.

It prints the profile's id and the number of tools for each way in, and then
writes a document with the owner's key.

usage: KEY=... profile_client.py CARD_URL
"""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client


async def report(way: str, client: Client) -> None:
    """Print what a connection sees."""
    profile = await client.call_tool("get_profile")
    print(way, profile.structured_content["id"], len((await client.list_tools()).tools))


async def main(address: str) -> None:
    """Try each way in."""
    card = httpx2.get(address).json()
    endpoint, sse = (remote["url"] for remote in card["remotes"])
    pin = {header["name"]: header["value"] for header in card["remotes"][0]["headers"]}
    (meta,) = card["_meta"].values()
    for way, transport in {
        "header": streamable_http_client(endpoint, http_client=httpx2.AsyncClient(headers=pin)),
        "alias": streamable_http_client(meta["headerlessEndpoint"]),
        "sse": sse_client(sse, headers=pin),
    }.items():
        async with Client(transport) as client:
            await report(way, client)
    keyed = httpx2.AsyncClient(headers=pin | {"Authorization": "Bearer " + os.environ["KEY"]})
    async with Client(streamable_http_client(endpoint, http_client=keyed), mode="legacy") as client:
        await client.call_tool("put_document", {"name": "python", "content": "Written."})
        await report("owner", client)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
