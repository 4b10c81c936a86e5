"""A client for tests of the server."""

import http.client
import json
from contextlib import closing

import pytest


def connect(url):
    return closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60))


def ask(server, path="/predict", body=None, kind="application/json", method="POST", **headers):
    """The status, and the answer as JSON data or as text. A body that is not bytes is sent as JSON."""
    body = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    with connect(getattr(server, "url", server)) as connection:
        connection.request(method, path, body, {"Content-Type": kind, **headers})
        response = connection.getresponse()
        text = response.read().decode()
    return response.status, json.loads(text) if response.getheader("Content-Type") == "application/json" else text


def about(rows, tolerance=1e-5):
    def cell(value):
        return pytest.approx(value, rel=tolerance, abs=tolerance) if isinstance(value, float) else value

    return [{name: cell(value) for name, value in row.items()} for row in rows]
