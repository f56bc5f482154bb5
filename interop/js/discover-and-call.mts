// What an agent does with no Placard: it finds a service in a site's catalog,
// verifies the entry with jose and canonicalize, and calls a tool.
//
// usage: KEY=... tsx discover-and-call.mts ORIGIN ENTRY INTENT
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import canonicalize from "canonicalize";
import { compactVerify, decodeProtectedHeader, importJWK, type JWK } from "jose";

interface Entry {
  identifier: string;
  url: string;
  capabilities: string[];
  representativeQueries: string[];
  trustManifest: { signature: string };
}

const [origin, name, intent] = process.argv.slice(2);
const wellKnown = async <T,>(file: string) => (await (await fetch(`${origin}/.well-known/${file}`)).json()) as T;

// Discovery 1: fetch the catalog.
const { entries } = await wellKnown<{ entries: Entry[] }>("ai-catalog.json");
// 2: find the entry.
const entry = entries.find(({ identifier }) => identifier.endsWith(name));
if (!entry) throw new Error(`there is no ${name}`);
// 3: its url is where to connect, and its capabilities are what to ask for.
const tool = entry.capabilities.find((capability) => capability.startsWith("create_"));
// 4: its queries say whether it fits the job.
const fits = entry.representativeQueries.some((query) => intent.split(" ").every((word) => query.includes(word)));
if (!tool || !fits) throw new Error(`${name} does not fit`);

// Verification 1: take the signature off the manifest.
const { signature: detached, ...manifest } = entry.trustManifest;
// 2: the rest, in canonical form, is what was signed.
const signed = Buffer.from(canonicalize(manifest) ?? "");
// 3: the header names the key.
const { kid } = decodeProtectedHeader(detached);
// 4: the site lists it.
const key = (await wellKnown<{ keys: JWK[] }>("jwks.json")).keys.find((listed) => listed.kid === kid);
if (!key) throw new Error(`${kid} is not listed`);
// 5: the signature holds over those bytes.
await compactVerify(detached.replace("..", `.${signed.toString("base64url")}.`), await importJWK(key, "ES256"));

const client = new Client({ name: "agent", version: "1.0.0" });
const requestInit = { headers: { Authorization: `Bearer ${process.env.KEY}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(entry.url), { requestInit }));
const result = await client.callTool({ name: tool, arguments: { platform: "mastodon", text: "We have launched." } });
console.log(JSON.stringify(result.structuredContent));
await client.close();
