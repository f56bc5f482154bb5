// Chooses the official client's transport from a command line.
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";

/** Returns the transport for a URL, or for a command and its arguments. */
export function transportFor([first, ...args]: string[]): Transport {
  if (!first.startsWith("http://")) {
    return new StdioClientTransport({
      command: first,
      args,
      env: process.env as Record<string, string>,
      stderr: "ignore",
    });
  }
  const url = new URL(first);
  return url.pathname === "/sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url);
}
