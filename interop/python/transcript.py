"""Use the features of a server with the official client, and print all that the client is given.

usage: transcript.py everything|modern URL | COMMAND...
"""

import asyncio
import contextlib
import json
import os
import sys
import warnings
from collections.abc import Awaitable

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from pydantic import BaseModel

received: list[str] = []


def note(value: object) -> None:
    """Add a value to the transcript."""
    plain = value.model_dump(mode="json", by_alias=True, exclude_none=True) if isinstance(value, BaseModel) else value
    received.append(json.dumps(plain, default=repr))


async def step(answer: Awaitable[object]) -> None:
    """Add the answer to a request, or its error."""
    try:
        note(await answer)
    except MCPError as error:
        note(error.error)


async def until(text: str) -> None:
    """Wait for a message that holds a text."""
    while not any(text in message for message in received):  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def on_message(message: object) -> None:
    """Add a notification. Over HTTP, the news that follows initialize may be sent before the client listens."""
    if not isinstance(message, types.ToolListChangedNotification):
        note(message)


async def on_progress(progress: float, total: float | None, message: str | None) -> None:
    """Add a call's progress."""
    note(["progress", progress, total, message])


async def sample(context: object, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
    """Answer as a model."""
    del context
    note(params)
    return types.CreateMessageResult(model="none", role="assistant", content=types.TextContent(text="sampled"))


async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    """Answer as a person."""
    del context
    note(params)
    return types.ElicitResult(action="accept", content={"name": "Brest"})


async def list_roots(context: object) -> types.ListRootsResult:
    """Name a folder."""
    del context
    return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///harbour", "name": "harbour"}]})


async def use_everything(client: Client) -> None:
    """Use server-everything, which speaks the revisions that have a handshake."""
    await until("Roots updated")
    await step(client.list_tools())
    await step(client.call_tool("echo", {"message": 'é "quoted" \u2028 <b> 😀'}))
    await step(client.call_tool("get-sum", {"a": "not a number"}))
    await step(client.call_tool("get-tiny-image", {}))
    await step(client.call_tool("get-structured-content", {"location": "Chicago"}))
    await step(client.call_tool("trigger-sampling-request", {"prompt": "A tide?"}))
    await step(client.call_tool("trigger-elicitation-request", {}))
    await step(client.call_tool("get-roots-list", {}))
    await step(client.list_prompts())
    await step(client.get_prompt("args-prompt", {"city": "Brest"}))
    await step(client.complete(types.PromptReference(name="completable-prompt"), {"name": "department", "value": "E"}))
    await step(client.list_resource_templates())
    await step(client.read_resource((await client.list_resources()).resources[0].uri))
    await step(client.read_resource("demo://none"))
    await step(client.call_tool("trigger-long-running-operation", {"duration": 0.3, "steps": 3}, None, on_progress))
    await until("3.0, 3.0")
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(client.call_tool("trigger-long-running-operation", {"duration": 1, "steps": 1}), 0.2)
    await asyncio.sleep(1.2)


async def use_modern(client: Client) -> None:
    """Use modern_server.py, which speaks MCP 2026-07-28."""
    await step(client.list_tools())
    await step(client.call_tool("route", {"region": " Bretagne é", "depth": 3}, None, on_progress))
    await step(client.call_tool("ask", {}))
    await step(client.list_prompts())
    await step(client.get_prompt("plan", {"port": "Brest"}))
    await step(client.read_resource("tides://brest"))
    await step(client.read_resource("tides://none"))
    async with client.listen(tools_list_changed=True) as events:
        await step(client.call_tool("announce", {}))
        note(type(await anext(aiter(events))).__name__)
    waiting = asyncio.create_task(client.call_tool("wait", {}, None, on_progress))
    await until("waiting")
    waiting.cancel()
    await step(client.call_tool("was_cancelled", {}))


async def main(kind: str, words: list[str]) -> None:
    """Print the transcript."""
    warnings.simplefilter("ignore")
    process = StdioServerParameters(command=words[0], args=words[1:], env=dict(os.environ))
    remote = sse_client(words[0]) if words[0].endswith("/sse") else words[0]
    async with Client(
        remote if words[0].startswith("http://") else process,
        sampling_callback=sample,
        elicitation_callback=elicit,
        list_roots_callback=list_roots,
        message_handler=on_message,
    ) as client:
        note([client.protocol_version, client.instructions])
        await (use_modern if kind == "modern" else use_everything)(client)
    for message in received:
        print("received", message)


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(sys.argv[1], sys.argv[2:]), 120))
