"""An OpenAI Agents SDK agent that Earmark meters: only its base URL and key are Earmark's."""

import os
import sys
from datetime import date
from typing import Any

import uvicorn
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

# Otherwise the SDK sends each conversation to OpenAI's trace store.
set_tracing_disabled(True)
webhook = Webhook(os.environ.get("OWN_AGENT_SECRET") or sys.exit("Set OWN_AGENT_SECRET."))


@function_tool
def days_between(first: date, second: date) -> int:
    """Counts the days from one date to another."""
    return (second - first).days


def as_input(message: dict[str, Any]) -> Any:
    """The SDK reads Chat Completions messages as they are, except for an attached PDF."""
    if isinstance(message["content"], str):
        return message
    parts = [{"type": "input_file", **part["file"]} if "file" in part else part for part in message["content"]]
    return message | {"content": parts}


async def run(turn: dict[str, Any]) -> None:
    base_url, token = turn["baseUrl"], turn["token"]
    async with (
        AsyncOpenAI(base_url=base_url, api_key=token) as openai,
        MCPServerStreamableHttp(
            {"url": f"{base_url}/mcp", "headers": {"Authorization": f"Bearer {token}"}, "sse_read_timeout": 1800},
            cache_tools_list=True,
            client_session_timeout_seconds=None,  # a call may wait for the user's approval
        ) as earmark_tools,
    ):
        agent = Agent(
            name="Assistant",
            instructions=turn["instructions"],
            model=OpenAIChatCompletionsModel("default", openai),  # Earmark's configuration picks the model
            tools=[days_between],
            mcp_servers=[earmark_tools],
        )
        # Earmark streams the model's text to the user as it comes, so there is nothing to pass on.
        await Runner.run(agent, [as_input(message) for message in turn["messages"]])


async def take_turn(request: Request) -> JSONResponse:
    try:
        turn = webhook.verify(await request.body(), dict(request.headers))
    except WebhookVerificationError as error:
        return JSONResponse({"error": str(error)}, 401)
    await run(turn)
    return JSONResponse({})


if __name__ == "__main__":
    app = Starlette(routes=[Route("/turn", take_turn, methods=["POST"])])
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("OWN_AGENT_PORT", "9103")))
