"""Listening, and stopping without losing a request."""

import ipaddress
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from netconf.diagnostics import error, option
from netconf_runtime.extras import needing
from netconf_runtime.model import Model
from netconf_runtime.serving.limits import Limits
from netconf_runtime.serving.routes import application

with needing("serve", "serving a model"):
    import uvicorn

GRACE_SECONDS = 30
MOST_CONNECTIONS = 1024


class Server(AbstractContextManager["Server"]):
    """Serves a model from a thread of its own until it is closed. Port 0 is any free one.

    On a loopback address it answers only under this machine's own names and `allowed_hosts`, so that a web page
    cannot reach it by pointing its own name here. `options` are those of `Model.predict`.
    """

    def __init__(
        self,
        model: Model,
        host: str = "127.0.0.1",
        port: int = 8000,
        limits: Limits | None = None,
        allowed_hosts: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self._socket = _listen(host, port)
        address, port, *_ = self._socket.getsockname()
        name = f"[{address}]" if ":" in address else address
        self.url = f"http://{name}:{port}"
        if allowed_hosts or ipaddress.ip_address(address).is_loopback:
            allowed_hosts = [*allowed_hosts, name, host, "localhost"]
        try:
            config = uvicorn.Config(
                application(model, limits, allowed_hosts, **options),
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                limit_concurrency=MOST_CONNECTIONS,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
        except BaseException:
            self._socket.close()
            raise
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    def wait(self, when_ready: Callable[[str], object] | None = None) -> None:
        """Serve until SIGTERM or Ctrl-C, and finish the requests under way. Call it from the main thread.

        `when_ready` is called with the address as soon as such a signal would be handled.
        """

        def stop(*_: object) -> None:
            self._server.force_exit, self._server.should_exit = self._server.should_exit, True  # the second is urgent

        previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            if when_ready:
                when_ready(self.url)
            while self._thread.is_alive():
                self._thread.join(0.2)  # a signal that another thread received is handled only when this one wakes
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def close(self) -> None:
        """Take no more requests, and finish those under way."""
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()

    def __exit__(self, *failure: object) -> None:
        self.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or "127.0.0.1", port), family=family, backlog=MOST_CONNECTIONS)
    except (OSError, OverflowError, TypeError) as problem:
        remedy = f"name a free port with {option('port')}, and an address of this machine with {option('host')}"
        raise error("N760", f"cannot listen on port {port} of {host}", notes=[str(problem)], help=remedy) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits for an acknowledgement
    return listener
