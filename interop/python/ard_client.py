"""Uses a registry through ard-sdk. Usage: ard_client.py API_URL"""

import asyncio
import sys

from ard.http import ArdClient


async def main(url: str) -> None:
    async with ArdClient() as client:
        registry = client.registry(url)
        only_mcp = {"type": ["application/mcp-server-card+json"]}
        async for page in registry.pages("tide tables", filter=only_mcp, page_size=2, max_pages=10):
            print(*(hit.identifier for hit in page))
        explored = await registry.explore(["publisher"], text="tide")
        print(*(f"{bucket.value}={bucket.count}" for bucket in explored.facets["publisher"].buckets))
        print((await registry.list()).total)


asyncio.run(main(sys.argv[1]))
