"""The ASGI application."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from netconf.diagnostics import Diagnostic, NetconfError, option
from netconf_runtime.backend.cores import core_count
from netconf_runtime.extras import needing
from netconf_runtime.model import Model
from netconf_runtime.serving.bodies import CSV, JSON
from netconf_runtime.serving.limits import Limits, Refusal, refusal
from netconf_runtime.serving.openapi import document
from netconf_runtime.serving.service import Query, Question, Service
from netconf_runtime.serving.streams import Stepper, Streams

with needing("serve", "serving a model"):
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import ClientDisconnect, Request
    from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
    from starlette.routing import Route
    from swagger_ui_bundle import swagger_ui_path  # type: ignore[import-untyped]

_HEADERS = {"X-Content-Type-Options": "nosniff"}
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>A model served by netconf</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css">
<div id="page"></div><script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script></html>
"""
_START = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#page", showExtensions: true, validatorUrl: null});'


def application(
    model: Model, limits: Limits | None = None, allowed_hosts: Sequence[str] = (), **options: Any
) -> Starlette:
    """For any ASGI server, or to mount in another application. `options` are those of `Model.predict`.

    With `allowed_hosts`, a request must name one of them as its host.
    """
    service = Service(model, limits or Limits(), options)
    endpoints = _Endpoints(service)
    routes = [Route("/predict", endpoints.predict, methods=["POST"]), *_pages(service)]
    if service.stepper:
        routes += _stream_routes(endpoints, service, service.stepper)
    trusted = Middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts, www_redirect=False)
    handlers = {NetconfError: _refused, ClientDisconnect: _abandoned}
    return Starlette(routes=routes, middleware=[trusted] if allowed_hosts else [], exception_handlers=handlers)


class _Endpoints:
    def __init__(self, service: Service) -> None:
        self._service, self._limits = service, service.limits
        self._turns = asyncio.Semaphore(core_count())  # more at once would only take more memory

    async def predict(self, request: Request) -> Response:
        question = await self.question(request)
        if self._service.is_quick(question):
            return Response(self._service.predict(question), media_type=JSON, headers=_HEADERS)
        return await self.in_a_thread(self._service.predict, question)

    async def in_a_thread(self, answer: Callable[[Question], bytes], question: Question) -> Response:
        async with self._turns:
            body = await run_in_threadpool(answer, question)
        return Response(body, media_type=question.answer_type, headers=_HEADERS)

    async def question(self, request: Request) -> Question:
        headers = request.headers
        kind, accepted = headers.get("content-type", JSON).partition(";")[0].strip().lower(), headers.get("accept", "")
        wants_csv = CSV in accepted or (kind == CSV and JSON not in accepted)
        options = Query.options(request.query_params) if request.scope["query_string"] else {}
        return Question(await self._body(request), kind, CSV if wants_csv else JSON, options)

    async def _body(self, request: Request) -> bytes:
        body, stated = bytearray(), request.headers.get("content-length", "")
        self._require_room(int(stated[:30]) if stated.isdecimal() else 0)
        try:
            async with asyncio.timeout(self._limits.upload_seconds):
                async for piece in request.stream():
                    body += piece
                    self._require_room(len(body))
        except TimeoutError:
            message = f"the request did not arrive within {self._limits.upload_seconds:g} seconds"
            raise refusal(408, "N762", message, help="send it again, or less at a time") from None
        return bytes(body)

    def _require_room(self, size: int) -> None:
        if size > (most := int(self._limits.max_request_mib * 2**20)):
            remedy = f"send less at a time; the server's {option('max_request_mib')} sets the limit"
            raise refusal(413, "N762", f"the request has more than {most:,} bytes", help=remedy)


def _stream_routes(endpoints: _Endpoints, service: Service, stepper: Stepper) -> list[Route]:
    streams = Streams(stepper, service.limits)

    async def open_stream(request: Request) -> Response:
        if request.headers.get("sec-fetch-site") == "cross-site":  # or any web page could use up the streams
            raise refusal(403, "N763", "a page of another site may not open a stream", help="open it from a server")
        return JSONResponse({"id": streams.open()}, 201)

    async def step(request: Request) -> Response:
        stream = streams.find(request.path_params["id"])
        return await endpoints.in_a_thread(partial(service.advance, stream, stepper), await endpoints.question(request))

    async def close_stream(request: Request) -> Response:
        streams.close(request.path_params["id"])
        return Response(status_code=204)

    return [
        Route("/streams", open_stream, methods=["POST"]),
        Route("/streams/{id}", step, methods=["POST"]),
        Route("/streams/{id}", close_stream, methods=["DELETE"]),
    ]


def _pages(service: Service) -> list[Route]:
    """All that can be fetched. Each path is fixed, so that no request names a file."""
    takes = {"text": service.takes_text, "pictures": service.takes_pictures, "streams": bool(service.stepper)}
    description = document(service.net, service.options, Query.model_json_schema(), **takes)
    pages: dict[str, Callable[[], Response]] = {
        "/health": lambda: JSONResponse({"status": "ok"}),
        "/openapi.json": lambda: JSONResponse(description, headers=_HEADERS),
        "/": lambda: RedirectResponse("docs"),
        "/docs": lambda: HTMLResponse(_PAGE, headers=_POLICY),
        "/docs/start.js": lambda: Response(_START, media_type="text/javascript"),
        "/docs/swagger-ui.css": lambda: FileResponse(swagger_ui_path / "swagger-ui.css"),
        "/docs/swagger-ui-bundle.js": lambda: FileResponse(swagger_ui_path / "swagger-ui-bundle.js"),
    }

    async def page(make: Callable[[], Response], request: Request) -> Response:
        return make()

    return [Route(path, partial(page, make)) for path, make in pages.items()]


async def _refused(request: Request, problem: Any) -> Response:
    status = problem.status if isinstance(problem, Refusal) else 422
    return JSONResponse({"errors": list(map(_record, problem.diagnostics))}, status, _HEADERS)


async def _abandoned(request: Request, problem: Any) -> Response:
    return Response(status_code=400)


def _record(found: Diagnostic) -> dict[str, object]:
    data = found.to_data()
    data["row"] = data["line"]
    return {key: data[key] for key in ("code", "message", "row", "column", "notes", "help")}
