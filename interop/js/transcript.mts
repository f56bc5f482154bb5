// Uses every feature of server-everything with the official client, and prints each message that the client receives.
//
// usage: tsx transcript.mts URL | COMMAND...
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { transportFor } from "./transport.mts";

const client = new Client(
  { name: "transcript", version: "1.0.0" },
  { capabilities: { sampling: {}, elicitation: { form: {} }, roots: { listChanged: true } } },
);
client.setRequestHandler(types.CreateMessageRequestSchema, () => ({
  model: "none",
  role: "assistant",
  content: { type: "text", text: "sampled" },
}));
client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "accept", content: { name: "Brest" } }));
client.setRequestHandler(types.ListRootsRequestSchema, () => ({
  roots: [{ uri: "file:///harbour", name: "harbour" }],
}));

const received: string[] = [];
const transport = transportFor(process.argv.slice(2));
transport.onmessage = (message) => received.push(JSON.stringify(message));

/** Waits until the client has received a number of messages that hold a text. */
async function until(text: string, count = 1): Promise<void> {
  while (received.filter((message) => message.includes(text)).length < count) {
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
const call = (name: string, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options);
const ignore = () => undefined;

await client.connect(transport);
await until("Roots updated");
// Over HTTP, the news that follows initialize may be sent before the client listens for it.
received.splice(0, Infinity, ...received.filter((message) => !message.includes("list_changed")));

await client.ping();
await client.listTools();
await call("echo", { message: 'é "quoted" \u2028 <b> 😀' });
await call("get-sum", { a: "not a number" });
await call("get-tiny-image");
await call("get-annotated-message", { messageType: "error", includeImage: true });
await call("get-structured-content", { location: "Chicago" });
await call("get-resource-links", { count: 2 });
await call("trigger-sampling-request", { prompt: "A tide?" });
await call("trigger-elicitation-request");
await call("get-roots-list");
await call("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: ignore });

await client.listPrompts();
await client.getPrompt({ name: "args-prompt", arguments: { city: "Brest" } });
await client.complete({
  ref: { type: "ref/prompt", name: "completable-prompt" },
  argument: { name: "department", value: "E" },
});
const { uri } = (await client.listResources()).resources[0];
await client.listResourceTemplates();
await client.readResource({ uri });
await client.readResource({ uri: "demo://none" }).catch(ignore);
await client.setLoggingLevel("debug");
await client.subscribeResource({ uri });
await call("toggle-subscriber-updates");
await until("notifications/resources/updated");
await call("toggle-subscriber-updates");
await client.unsubscribeResource({ uri });
await client.sendRootsListChanged();
await until("Roots updated", 2);
await client.request({ method: "tides/unknown", params: { a: [1] } }, types.ResultSchema).catch(ignore);

const params = { name: "simulate-research-query", arguments: { topic: "tides" }, task: { ttl: 60_000 } };
const { task } = await client.request({ method: "tools/call", params }, types.CreateTaskResultSchema);
await client.request({ method: "tasks/result", params: { taskId: task.taskId } }, types.ResultSchema);

// If the cancellation reached the server, it sends no answer.
const cancel = new AbortController();
const options = { signal: cancel.signal, onprogress: () => cancel.abort() };
await call("trigger-long-running-operation", { duration: 2, steps: 2 }, options).catch(ignore);
await new Promise((resolve) => setTimeout(resolve, 1500));

const transcript = received.map((message) => `received ${message}\n`).join("");
await client.close();
process.stdout.write(transcript, () => process.exit(0));
