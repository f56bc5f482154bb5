// Reaches a profile with the official MCP clients, knowing only its Server Card.
// It prints the profile's id and the number of tools for each way in, and then
// signs in as the owner and writes a document.
//
// usage: tsx profile.mts CARD_URL
import * as current from "@modelcontextprotocol/client";
import { type OAuthClientProvider, UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";

interface Card {
  remotes: { url: string; headers: { name: string; value: string }[] }[];
  _meta: Record<string, { headerlessEndpoint: string }>;
}

const card = (await (await fetch(process.argv[2])).json()) as Card;
const [endpoint, sse] = card.remotes.map(({ url }) => new URL(url));
const alias = new URL(Object.values(card._meta)[0].headerlessEndpoint);
const requestInit = { headers: Object.fromEntries(card.remotes[0].headers.map(({ name, value }) => [name, value])) };
const info = { name: "agent", version: "1.0.0" };

async function report(way: string, client: Client | current.Client) {
  const { structuredContent } = await client.callTool({ name: "get_profile", arguments: {} });
  console.log(way, (structuredContent as { id: string }).id, (await client.listTools()).tools.length);
  await client.close();
}

for (const [way, transport] of Object.entries({
  header: new StreamableHTTPClientTransport(endpoint, { requestInit }),
  alias: new StreamableHTTPClientTransport(alias),
  sse: new SSEClientTransport(sse, { requestInit }),
})) {
  const client = new Client(info);
  await client.connect(transport);
  await report(way, client);
}
const modern = new current.Client(info, { versionNegotiation: { mode: "auto" } });
await modern.connect(new current.StreamableHTTPClientTransport(endpoint, { requestInit }));
await report(`${modern.getNegotiatedProtocolVersion()}`, modern);

for (const [name, url, init] of [
  ["header", endpoint, requestInit],
  ["alias", alias, undefined],
] as const) {
  const kept: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens; verifier?: string; code?: string } = {};
  const redirectUrl = "http://127.0.0.1/never-requested";
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void Object.assign(kept, { client }),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier ?? "",
    saveCodeVerifier: (verifier) => void Object.assign(kept, { verifier }),
    // This plays the browser.
    redirectToAuthorization: async (address) => {
      const location = (await fetch(address, { redirect: "manual" })).headers.get("location") ?? "";
      kept.code = new URL(location).searchParams.get("code") ?? "";
    },
  };
  const transport = new StreamableHTTPClientTransport(url, { requestInit: init, authProvider });
  const client = new Client(info);
  await client.connect(transport);
  await client.callTool({ name: "sign_in", arguments: {} }).catch(async (error: unknown) => {
    if (!(error instanceof UnauthorizedError)) throw error;
    await transport.finishAuth(kept.code ?? "");
  });
  await client.callTool({ name: "put_document", arguments: { name: `typescript-${name}`, content: "Written." } });
  await report("owner", client);
}
