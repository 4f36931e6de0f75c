"""Serves ToolWorkerService on loopback, at USPTO_PORT, to callers that hold USPTO_WORKER_SECRET."""

import asyncio
import hmac
import json
import os
import sys

import grpc

from .generated.earmark.v1.tool_worker_pb import InvokeToolRequest, InvokeToolResponse
from .generated.earmark.v1.tool_worker_pb_grpc import ToolWorkerServiceService
from .generated.earmark.v1.values_pb import Json
from .patents import Patents
from .service import LookupFailedError
from .trademarks import Trademarks


class UsptoWorker(ToolWorkerServiceService):
    def __init__(self, secret: str) -> None:
        self._authorization = f"Bearer {secret}".encode()
        self._tools = {"patent_search": Patents().search, "trademark_status": Trademarks().status}

    async def invoke_tool(
        self, request: InvokeToolRequest, context: "grpc.aio.ServicerContext[InvokeToolRequest, InvokeToolResponse]"
    ) -> InvokeToolResponse:
        presented = dict(context.invocation_metadata() or ()).get("authorization", "")
        if not hmac.compare_digest(str(presented).encode(), self._authorization):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the worker's secret is missing or wrong")
        if request.tool_name not in self._tools:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"this worker has no tool {request.tool_name!r}")
        # Earmark has checked the arguments against the tool's schema.
        arguments = json.loads(request.arguments.text) if request.arguments else {}
        try:
            result = await self._tools[request.tool_name](arguments)
        except LookupFailedError as error:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except (KeyError, TypeError):
            await context.abort(grpc.StatusCode.INTERNAL, "the USPTO's reply is not in the expected form")
        return InvokeToolResponse(result=Json(text=json.dumps(result, ensure_ascii=False)))


async def serve(port: str, secret: str) -> None:
    # Without this option, a second worker would share the port silently.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
    UsptoWorker(secret).add_to_server(server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    await server.start()
    print(f"USPTO worker on 127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    secret = os.environ.get("USPTO_WORKER_SECRET") or sys.exit("Set USPTO_WORKER_SECRET.")
    asyncio.run(serve(os.environ.get("USPTO_PORT", "9101"), secret))
