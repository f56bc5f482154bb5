// Times calls of server-everything's echo with the official client, through several ways to reach it, in turns.
//
// usage: tsx time-calls.mts CALLS WAYS
// WAYS is a JSON object that gives each way its URL or its command. For each, it prints the
// name, the median in microseconds, and the peak memory of its process in kilobytes.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { transportFor } from "./transport.mts";

const calls = Number(process.argv[2]);
const ways = [];
for (const [name, words] of Object.entries<string[]>(JSON.parse(process.argv[3]))) {
  const client = new Client({ name: "timer", version: "1.0.0" });
  const transport = transportFor(words);
  await client.connect(transport);
  await client.listTools();
  ways.push({ name, client, transport, times: [] as number[] });
}

// The first fifth lets Node compile what it runs often. Short turns share any other load fairly.
const [warmUp, turn] = [calls / 5, 50];
for (let done = -warmUp; done < calls; done += turn) {
  for (const { client, times } of ways) {
    for (let i = 0; i < turn; i++) {
      const start = performance.now();
      const result = await client.callTool({ name: "echo", arguments: { message: "tide" } });
      if (!JSON.stringify(result).includes("Echo: tide")) throw new Error(JSON.stringify(result));
      if (done >= 0) times.push(performance.now() - start);
    }
  }
}

for (const { name, client, transport, times } of ways) {
  const status = transport instanceof StdioClientTransport ? readFileSync(`/proc/${transport.pid}/status`, "utf8") : "";
  const median = times.sort((a, b) => a - b)[Math.floor(times.length / 2)];
  console.log("timed", name, median * 1000, /VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0);
  await client.close();
}
process.exit(0);
