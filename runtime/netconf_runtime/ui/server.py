"""The page and its data, for this machine alone. No request names a file, and none changes anything."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import AsyncIterator
from typing import Self

from netconf.diagnostics import error, option
from netconf_runtime.extras import needing
from netconf_runtime.stats.dashboard import Dashboard, Source
from netconf_runtime.stats.dashboard.document import LIBRARY_NAME, document, library
from netconf_runtime.ui.studies import dashboard

with needing("ui", "the training UI"):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import Request
    from starlette.responses import HTMLResponse, Response, StreamingResponse
    from starlette.routing import Route

HOST = "127.0.0.1"
USUAL_PORT = 9000
_PORTS_TRIED = 100
_PARTING_SECONDS = 5  # for which closing waits for a page that does not take its last data
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Serves from a thread of its own until it is closed, at `port` or the next free one. Port 0 is any.

    Closing it sends the last state of the runs to the open pages. `storage` is the URL of a study's database.
    """

    def __init__(self, *sources: Source, port: int = USUAL_PORT, storage: str | None = None) -> None:
        runs, self._closing = dashboard(sources, storage), threading.Event()
        self._socket = _listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/"
        application = _application(runs, self._closing)
        config = uvicorn.Config(application, log_config=None, lifespan="off", ws="none", access_log=False)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._server.should_exit = True
        self._thread.join(_PARTING_SECONDS)
        self._server.force_exit = True
        self._thread.join()
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def _listen(first: int) -> socket.socket:
    ports = range(first, min(first + _PORTS_TRIED, 2**16))
    for port in ports:
        with contextlib.suppress(OSError):
            return socket.create_server((HOST, port))
    remedy = f"name another with {option('port')}"
    raise error("N722", f"no port from {first} to {ports.stop - 1} can be opened", help=remedy)


def _application(runs: Dashboard, closing: threading.Event) -> Starlette:
    def page(request: Request) -> Response:
        return HTMLResponse(document(), headers=_HEADERS)

    def script(request: Request) -> Response:
        return Response(library(), media_type="text/javascript", headers={"Cache-Control": "max-age=31536000"})

    def data(request: Request) -> Response:
        return Response(runs.to_json(), media_type="application/json", headers=_HEADERS)

    def ending(request: Request) -> Response:
        """One event, when the server closes. It reaches even a hidden tab, whose timers the browser holds back."""

        async def events() -> AsyncIterator[str]:
            while not closing.is_set():
                await asyncio.sleep(0.1)
            yield f"data: {runs.to_json()}\n\n"

        return StreamingResponse(events(), media_type="text/event-stream", headers=_HEADERS)

    # Checking the host stops a site elsewhere from reading the data by pointing its own name at this address.
    trusted = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"], www_redirect=False)
    routes = [Route("/", page), Route(f"/{LIBRARY_NAME}", script), Route("/data", data), Route("/ending", ending)]
    return Starlette(routes=routes, middleware=[trusted])
