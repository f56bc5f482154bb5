// An MCP server made with the official TypeScript SDKs. It prints its URL, and
// serves /modern (2026-07-28), /legacy (initialize) and /sse. Under /key, each
// wants the bearer token in KEY.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { McpServer as OlderServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const info = { name: "typescript", version: "1.0.0" };
const shape = { a: z.number(), b: z.number() };
const add = ({ a, b }: { a: number; b: number }) => ({ content: [{ type: "text" as const, text: `${a + b}` }] });

const modern = createMcpHandler(() => {
  const server = new McpServer(info);
  server.registerTool("add", { inputSchema: z.object(shape) }, add);
  return server;
});

function older() {
  const server = new OlderServer(info);
  server.registerTool("add", { inputSchema: shape }, add);
  return server;
}

const streams = new Map<string, SSEServerTransport>();
const sessions = new Map<string, StreamableHTTPServerTransport>();

const http = createServer(async (request, response) => {
  const url = new URL(request.url ?? "", "http://localhost");
  if (url.pathname.startsWith("/key/") && request.headers.authorization !== `Bearer ${process.env.KEY}`) {
    response.writeHead(401).end();
  } else if (url.pathname.endsWith("/modern")) {
    const body = request.method === "POST" ? new Uint8Array(await buffer(request)) : undefined;
    const headers = request.headers as Record<string, string>;
    const answer = await modern.fetch(new Request(url, { method: request.method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  } else if (url.pathname.endsWith("/legacy")) {
    let transport = sessions.get(`${request.headers["mcp-session-id"]}`);
    if (!transport) {
      const id = crypto.randomUUID();
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id });
      sessions.set(id, transport);
      await older().connect(transport);
    }
    await transport.handleRequest(request, response);
  } else if (url.pathname.endsWith("/sse") && request.method === "GET") {
    const transport = new SSEServerTransport(url.pathname.replace("/sse", "/messages"), response);
    streams.set(transport.sessionId, transport);
    await older().connect(transport);
  } else {
    const transport = streams.get(url.searchParams.get("sessionId") ?? "");
    await (transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end());
  }
});
http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}`));
