// Serves server-everything on loopback, at /mcp and /sse, and prints its origin. Its own HTTP mode listens on every interface.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

// The package has no types, so its path is kept from the compiler.
const path: string = "@modelcontextprotocol/server-everything/dist/server/index.js";
const everything: { createServer(): { server: McpServer } } = await import(path);

const streams = new Map<string, SSEServerTransport>();
const sessions = new Map<string, StreamableHTTPServerTransport>();

async function newSession(): Promise<StreamableHTTPServerTransport> {
  const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
  });
  await everything.createServer().server.connect(transport);
  return transport;
}

const http = createServer(async (request, response) => {
  const url = new URL(request.url ?? "", "http://localhost");
  const stream = streams.get(url.searchParams.get("sessionId") ?? "");
  if (url.pathname === "/mcp") {
    const session = sessions.get(String(request.headers["mcp-session-id"])) ?? (await newSession());
    await session.handleRequest(request, response);
  } else if (url.pathname === "/sse" && request.method === "GET") {
    const transport = new SSEServerTransport("/messages", response);
    streams.set(transport.sessionId, transport);
    await everything.createServer().server.connect(transport);
  } else if (stream) {
    await stream.handlePostMessage(request, response);
  } else {
    response.writeHead(404).end();
  }
});
http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}`));
