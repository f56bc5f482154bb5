"""A server that uses what is new in MCP 2026-07-28, made with the official Python SDK.

usage: modern_server.py stdio|http

Over HTTP it prints its endpoint's URL.
"""

import asyncio
import socket
import sys
from typing import Annotated

import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

server = MCPServer("modern", instructions="Mind the tide.", log_level="CRITICAL")
cancellations: asyncio.Queue[bool] = asyncio.Queue()


@server.tool()
async def route(
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
    depth: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Depth"})],
    context: Context,
) -> str:
    """Over HTTP, the SDK refuses a call whose headers do not repeat these arguments."""
    await context.report_progress(1, 2, "half")
    await asyncio.sleep(0.1)
    return f"{region} at {depth}"


@server.tool()
def ask(context: Context) -> str | types.InputRequiredResult:
    """Ask the person, and be called again with the answer."""
    if context.input_responses:
        return f"{context.input_responses['port']}"
    question = types.ElicitRequestFormParams(
        message="Which port?", requested_schema={"type": "object", "properties": {}}
    )
    return types.InputRequiredResult(input_requests={"port": types.ElicitRequest(params=question)})


@server.tool()
async def announce(context: Context) -> str:
    """Tell the subscribers that the tools have changed."""
    await context.notify_tools_changed()
    return "announced"


@server.tool()
async def wait(context: Context) -> None:
    """Wait to be cancelled."""
    try:
        await context.report_progress(0, 1, "waiting")
        await asyncio.sleep(3600)
    finally:
        cancellations.put_nowait(item=True)


@server.tool()
async def was_cancelled() -> bool:
    """Answer once a call of wait has been cancelled."""
    return await cancellations.get()


@server.prompt()
def plan(port: str) -> str:
    """Plan a passage."""
    return f"Plan a passage to {port}."


@server.resource("tides://brest")
def brest() -> str:
    """Give a tide."""
    return "high at noon"


if __name__ == "__main__":
    if sys.argv[1] == "stdio":
        server.run()
    else:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run(sockets=[listener])
