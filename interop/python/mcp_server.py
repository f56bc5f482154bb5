"""An MCP server made with the official Python SDK.

usage: mcp_server.py streamable-http|sse

It prints its endpoint's URL. If KEY is set, it wants that bearer token.
"""

import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

server = MCPServer("python", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def main(transport: str, key: str) -> None:
    """Serve on a free port."""
    app, path = (server.sse_app(), "/sse") if transport == "sse" else (server.streamable_http_app(), "/mcp")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = key and scope["type"] == "http" and Headers(scope=scope).get("authorization") != f"Bearer {key}"
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run(sockets=[listener])


if __name__ == "__main__":
    main(sys.argv[1], os.environ.get("KEY", ""))
