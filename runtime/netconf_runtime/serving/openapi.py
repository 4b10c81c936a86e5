"""The OpenAPI document of a served model. Names from the data stand only where no viewer reads them as Markdown."""

from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from netconf.pipeline.columns import Category, Column, Date, Measured, Words
from netconf_runtime.archive import Metadata
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.data.ports import Ports
from netconf_runtime.inference.outputs import meanings_of
from netconf_runtime.inference.predictions import Decoder
from netconf_runtime.network import Network
from netconf_runtime.serving.bodies import CSV, JSON, TEXT

Json = dict[str, Any]
_STRING, _NUMBER = {"type": "string"}, {"type": "number"}
_TYPES = {"f": "number", "i": "integer", "b": "boolean", "O": "string"}
_PROBLEM = {
    "code": _STRING,
    "message": _STRING,
    "row": {"type": "integer", "nullable": True, "description": "Counted from 1. In CSV, the line."},
    "column": {"type": "integer", "nullable": True, "description": "Counted from 1."},
    "notes": {"type": "array", "items": _STRING},
    "help": {"type": "string", "nullable": True},
}


def example_row(known: Metadata) -> Json:
    return {column.name: _example(column) for column in known.features}


def _example(column: Column) -> str | float:
    if isinstance(column, Category):
        return next(filter(None, column.values), "")
    if isinstance(column, Words):
        return " ".join((column.words or ())[-3:])
    usual = (column.fill or 0.0) if isinstance(column, Measured) else 0.0
    return datetime.fromtimestamp(max(usual, 0), UTC).isoformat() if isinstance(column, Date) else usual


def _property(column: Column) -> Json:
    found = {"nullable": has_fill(column), "example": _example(column)}
    if isinstance(column, Category):  # no `enum`, since other names are taken too
        return _STRING | found | {"x-categories": list(filter(None, column.values))}
    kind = {Date: {"type": "string", "format": "date-time"}, Words: _STRING}.get(type(column), _NUMBER)
    return kind | found


def _row(known: Metadata, ports: Ports) -> Json:
    if not known.features or not known.layout or known.layout.kind == "rows":
        port = ports.inputs[0]
        return _list(_NUMBER) | ({} if port.extent else {"example": [0] * (port.width or 1)})
    ordering = filter(None, (known.layout.sequence_id, known.layout.order_by))
    keys: Json = {name: {} for names in ordering for name in names.split(",")}
    properties = keys | {column.name: _property(column) for column in known.features}
    return {"type": "object", "properties": properties, "required": list(properties)}


def _prediction(net: Network, ports: Ports, options: Mapping[str, Any]) -> Json:
    properties: Json = {"ahead": {"type": "integer"}} if net.metadata.ahead else {}
    for port, meaning in zip(ports.outputs, meanings_of(net, net.metadata), strict=True):
        meaning = meaning._replace(names=options.get("classes") or meaning.names)
        decoder = Decoder(meaning, options.get("threshold"), f"{port.name}." * (len(ports.outputs) > 1))
        columns = decoder(np.zeros((1, len(meaning.names))))
        properties |= {name: {"type": _TYPES[cells.dtype.kind]} for name, cells in columns.items()}
    return {"type": "object", "properties": properties}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schemas: Mapping[str, Json], description: str) -> Json:
    return {"description": description, "content": {kind: {"schema": each} for kind, each in schemas.items()}}


def _parameter(name: str, schema: Json) -> Json:
    kind = schema.get("anyOf", [{"type": schema.get("type")}])[0]
    return {"name": name, "in": "query", "description": schema["description"], "schema": kind}


def document(
    net: Network, options: Mapping[str, Any], query: Json, *, text: bool, pictures: bool, streams: bool
) -> Json:
    """`query` is the JSON schema of the parameters. The flags say what the server takes."""
    known, ports = net.metadata, Ports.of(net.plan)
    parameters = {name: _parameter(name, each) for name, each in query["properties"].items()}
    rows = {TEXT: _STRING} if text else {JSON: _list(_named("Row")), CSV: _STRING}
    bodies = rows
    if pictures and (known.picture or ports.inputs[0].picture_size):
        bodies = {"image/*": {"type": "string", "format": "binary"}, **rows}
    refused = {"4XX": _content({JSON: _named("Errors")}, "What is wrong, where, and what to do. A bad row gives 422.")}
    answers = {"200": _content({JSON: _list(_named("Prediction")), CSV: _STRING}, "The predictions."), **refused}

    def operation(name: str, summary: str, responses: Json, takes: Json | None = None, **more: Any) -> Json:
        body = {"requestBody": _content(takes, "The data.") | {"required": True}} if takes else {}
        return {"operationId": name, "summary": summary, **body, "responses": responses, **more}

    predict = operation("predict", "Predict from raw data", answers, bodies, parameters=list(parameters.values()))
    paths: Json = {
        "/predict": {"post": predict},
        "/health": {"get": operation("health", "Check the server", {"200": {"description": "It is ready."}})},
    }
    if streams:
        opened = _content({JSON: {"type": "object", "properties": {"id": _STRING}}}, "The new stream.")
        paths["/streams"] = {"post": operation("openStream", "Open a stream", {"201": opened, **refused})}
        paths["/streams/{id}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": _STRING}],
            "post": operation("step", "Send the next steps", answers, rows, parameters=[parameters["threshold"]]),
            "delete": operation("closeStream", "Close a stream", {"204": {"description": "It is closed."}, **refused}),
        }
    errors = {"type": "object", "properties": {"errors": _list({"type": "object", "properties": _PROBLEM})}}
    schemas = {"Row": _row(known, ports), "Prediction": _prediction(net, ports, options), "Errors": errors}
    info = {"title": "A model served by netconf", "version": version("netconf-dl4j")}
    return {"openapi": "3.0.3", "info": info, "paths": paths, "components": {"schemas": schemas}}
