"""The answers to requests, apart from how they travel."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from netconf.diagnostics import Diagnostic, NetconfError, error
from netconf.pipeline.columns import names_of
from netconf_runtime.data import DataSet, read_data
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.files import open_text
from netconf_runtime.inference.csv_text import as_csv
from netconf_runtime.inference.predictions import Columns
from netconf_runtime.model import Model
from netconf_runtime.serving import bodies
from netconf_runtime.serving.bodies import CSV, JSON, TEXT
from netconf_runtime.serving.limits import REQUEST, Limits, refusal, require_at_most
from netconf_runtime.serving.openapi import example_row
from netconf_runtime.serving.room import has_open_size, most_columns, require_room, require_room_for_batch
from netconf_runtime.serving.streams import ClientStream, Stepper

QUICK_BYTES = 2**14
_OF_OUTPUTS = {"classes", "threshold"}
log = logging.getLogger("netconf.serve")


class Query(BaseModel):
    """The options that a request may give. The server's own are out of its reach."""

    model_config = ConfigDict(extra="forbid")

    threshold: float | None = Field(None, ge=0, le=1, description="The probability above which an output is a yes.")
    carry: str | None = Field(None, max_length=200, description="Columns to copy to the answer, with commas between.")
    ahead: int | None = Field(None, ge=1, le=10_000, description="Forecast this many steps past a series' end.")
    anomaly: bool = Field(False, description="Score how unusual each example is.")

    @classmethod
    def options(cls, given: Mapping[str, str]) -> dict[str, Any]:
        try:
            return cls.model_validate(given).model_dump(exclude_defaults=True)
        except ValidationError as failure:
            first, remedy = failure.errors()[0], f"the parameters are {listed(cls.model_fields)}"
            message = f"the parameter {listed(map(str, first['loc']))} is wrong: {first['msg'].lower()}"
            raise error("N761", message, help=remedy) from None


class Question(NamedTuple):
    body: bytes
    media_type: str = JSON
    answer_type: str = JSON
    options: Mapping[str, Any] = {}


class Service:
    """Any thread may ask it. `options` are those of `Model.predict`, and hold for every request."""

    def __init__(self, model: Model, limits: Limits, options: Mapping[str, Any]) -> None:
        self.net, self.limits = model.network, limits
        self.options = {name: value for name, value in options.items() if value not in (None, ())}
        self._dialect = DataOptions.given(_of_reading(self.options))
        self._most_columns, self._has_open_size = most_columns(self.net, limits), has_open_size(self.net)
        self.net.engine.device.tuned  # noqa: B018 (loaded now, and not in the middle of the traffic)
        self.stepper = Stepper.of(self.net, self.options)
        self._logged: set[tuple[str, str | None]] = set()
        self._model = Model(self.net, tell=self._log)
        known, (port, *_) = self.net.metadata, Ports.of(self.net.plan).inputs
        self.takes_text = bool(known.vocabulary or self.options.get("characters"))
        self.takes_pictures = not (known.features or self.takes_text)
        self._is_table = bool(known.features and known.layout and known.layout.kind == "table")
        self._warm_up(np.zeros((1, *(length or 8 for length in port.shape))))

    def _warm_up(self, blank: Any) -> None:
        """A first prediction compiles the kernels, and shows options that cannot suit any request."""
        example = [example_row(self.net.metadata)] if self._is_table else blank
        try:
            self._model.predict(example, **{key: self.options[key] for key in self.options.keys() & _OF_OUTPUTS})
        except NetconfError as problem:
            if problem.diagnostics[0].code == "N704":
                raise

    def is_quick(self, question: Question) -> bool:
        """Whether handing it to another thread would take longer than the answer."""
        is_plain = not (question.options or self.options) and question.media_type == question.answer_type == JSON
        return is_plain and self._is_table and len(question.body) <= QUICK_BYTES

    def predict(self, question: Question) -> bytes:
        if self.is_quick(question):
            rows = bodies.from_json_body(question.body, self.limits, self._most_columns)
            if _is_row(rows[0] if type(rows) is list else rows):
                return _as_json(self._model.predict(rows))
        options = {**self.options, **question.options}
        with self._data(question) as data:
            if isinstance(data, Path) and data.suffix == ".txt":
                options["text"] = True
            self._inspect(data, options)
            pieces = Model(self.net, tell=self._log).predictions([data] if _is_row(data) else data, **options)
            return self._written(pieces, question.answer_type, is_row=_is_row(data))

    def _inspect(self, data: Any, options: Mapping[str, Any]) -> None:
        """Refuses data that the model would guess at, or that would take too much memory."""
        known = self.net.metadata
        ahead, may_guess = options.get("ahead") or known.ahead, not (known.features or _is_numeric(data))
        if ahead or may_guess or self._has_open_size:
            examples = read_data(self.net, [data] if _is_row(data) else data, labelled=False, **_of_reading(options))
            if may_guess:
                _refuse_guesses(examples)
            require_room(self.net, examples, ahead, self.limits)

    def advance(self, stream: ClientStream, stepper: Stepper, question: Question) -> bytes:
        if others := question.options.keys() - {"threshold"}:
            raise error("N761", f"a stream does not take {listed(sorted(others))}", help="leave it out")
        if self.takes_text and question.media_type != TEXT:
            raise _wrong_type(question.media_type, [TEXT])
        with self._data(question, pictures=False) as data:
            if self.takes_text:
                with open_text(data, self.options.get("encoding")) as file:
                    x, gaps = stepper.from_text(file.read()), None
            else:
                rows = stepper.read([data] if _is_row(data) else data)
                if not self.net.metadata.features:
                    _refuse_guesses(rows)
                x, gaps = stepper.from_rows(rows), stepper.gaps(rows)
        if not stepper.slides:
            require_room_for_batch(self.net.plan, 1, [x.shape[1:]], self.limits)
        columns = stream.advance(x, {**self.options, **question.options}.get("threshold"), gaps)
        return self._written([columns], question.answer_type)

    @contextmanager
    def _data(self, question: Question, *, pictures: bool = True) -> Iterator[Any]:
        body, kind, pictures = question.body, question.media_type, pictures and self.takes_pictures
        if not body.removeprefix(b"\xef\xbb\xbf"):
            raise refusal(400, "N761", "the request is empty", help="send the data as its body")
        if kind == JSON:
            yield bodies.from_json_body(body, self.limits, self._most_columns)
            return
        if kind in (CSV, TEXT, "text/tab-separated-values"):
            suffix = bodies.table_suffix(body, self.limits, is_text=self.takes_text)
        elif pictures and kind.startswith(("image/", "application/octet-stream")):
            suffix = bodies.picture_suffix(body, self.limits)
        else:
            raise _wrong_type(kind, [JSON, TEXT if self.takes_text else CSV, *["image/*"] * pictures])
        with bodies.as_file(body, suffix) as path:
            if suffix == ".csv":
                bodies.require_width(bodies.width_of(path, self._dialect), self._most_columns)
            yield path

    def _written(self, pieces: Iterable[Columns], media_type: str, *, is_row: bool = False) -> bytes:
        kept, cells = [], 0
        for piece in pieces:
            cells += sum(map(len, piece.values()))
            require_at_most(cells, self.limits.max_cells, "cells", "answer")
            kept.append({name: column for name, column in piece.items() if not _names_the_copy(name, column)})
        if media_type == CSV:
            return "".join(as_csv(kept)).encode()
        rows = [
            dict(zip(piece, row, strict=True))
            for piece in kept
            for row in zip(*(column.tolist() for column in piece.values()), strict=True)
        ]
        return _as_json(rows[0] if is_row and len(rows) == 1 else rows)

    def _log(self, notes: Iterable[Diagnostic]) -> None:
        """Each kind of warning once, so that clients cannot fill the log."""
        for note in notes:
            if note.severity == "warning" and len(self._logged) < 100 and (note.code, note.help) not in self._logged:
                self._logged.add((note.code, note.help))
                log.warning("%s", note)


def _of_reading(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in Query.model_fields}


def _as_json(answer: Any) -> bytes:
    return to_json(answer, inf_nan_mode="null")


def _is_row(data: Any) -> bool:
    return type(data) is dict and not _is_numeric(data)


def _is_numeric(data: Any) -> bool:
    """Whether it is arrays or a picture, in which nothing is guessed."""
    if isinstance(data, Path):
        return data.suffix != ".csv"
    return type(data) is dict and isinstance(next(iter(data.values())), np.ndarray)


def _names_the_copy(name: str, column: Any) -> bool:
    return name in ("file", "example") and len(column) > 0 and str(column[0]).startswith(f"{REQUEST.file}.")


def _refuse_guesses(data: DataSet) -> None:
    """One request's categories, in sorted order, are not those of training."""
    if named := [column.name for column in data.metadata.features if names_of(column)]:
        message = f"the model does not say how it encodes the names in {listed(named)}"
        remedy = "send the numbers that it takes, or give it its TransformProcess with `netconf datavec`"
        raise error("N761", message, help=remedy, location=REQUEST)


def _wrong_type(given: str, wanted: list[str]) -> NetconfError:
    message = f"the model takes no {listed([given])}"
    return refusal(415, "N761", message, help=f"set the header Content-Type to {' or '.join(wanted)}")
