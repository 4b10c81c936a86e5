"""`netconf.json`: what a model remembers beyond DL4J's entries. DL4J ignores it."""

import functools
import json
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from netconf.pipeline.columns import Column, names_of
from netconf.pipeline.pictures import Picture
from netconf_runtime.archive.nd4j import FormatError, LaterVersion

VERSION = 2


@dataclass(frozen=True)
class DataLayout:
    """How the training files became examples, so that later files are read in the same way."""

    kind: Literal["table", "files", "rows", "groups", "windows", "horizons", "text", "images", "arrays"]
    columns: tuple[str, ...] = ()  # all that the table had, by which a file without a header is matched
    header: bool = False
    sequence_id: str | None = None
    order_by: str | None = None
    window: int | None = None
    per_sequence: bool = False  # one label for a sequence, and not one for each step
    channels_last: bool = False
    labels_apart: bool = False  # in files of their own
    ignored: tuple[str, ...] = ()  # columns that give no order; or, where each row is a sequence, that are no steps
    day_first: bool | None = None
    every: str | None = None
    ahead: int | None = None
    seasons: tuple[int, ...] | None = None
    known_ahead: tuple[str, ...] = ()
    last_times: dict[str, float] = field(default_factory=dict)  # by series: later rows were not trained on


@dataclass(frozen=True)
class RunProgress:
    """Where a run stood when it wrote this checkpoint."""

    epoch: int = 0  # epochs that this run has finished
    batch: int = 0  # batches done since then
    score_sum: float = 0.0
    score_count: int = 0
    best_score: float | None = None
    best_epoch: int = 0


@dataclass(frozen=True)
class Metadata:
    vocabulary: tuple[str, ...] = ()
    features: tuple[Column, ...] = ()
    labels: tuple[Column, ...] = ()
    layout: DataLayout | None = None
    picture: Picture | None = None
    random_state: tuple[int, int, int] | None = None
    progress: RunProgress | None = None
    padded: bool = False  # trained on padded sequences, so DL4J must be given a form that skips the padding
    release: str | None = field(default=None, compare=False)  # what it is saved for by default, if older than M2.1
    other_entries: dict[str, bytes] = field(default_factory=dict, repr=False)  # of the zip; written back as they are

    def remembering(self, data: "Metadata") -> "Metadata":
        """Updated with a data set's columns and layout. Arrays and images have no columns, and erase none."""
        picture = data.picture or self.picture
        if picture and picture.scale != "none":  # training puts any other scaling into the normalizer
            picture = picture.replace(scale=None)
        kept = replace(self, picture=picture)
        if self.layout and (self.features or self.vocabulary) and not (data.features or data.vocabulary):
            return kept
        labels = data.labels or self.labels
        return replace(kept, vocabulary=data.vocabulary, features=data.features, labels=labels, layout=data.layout)

    @property
    def has_unrecorded_pictures(self) -> bool:
        """Whether netconf 0.1.0 trained the model on pictures, which it read with Pillow."""
        return self.picture is None and self.layout is not None and self.layout.kind == "images"

    @property
    def ahead(self) -> int | None:
        """The horizon of a forecast."""
        return self.layout.ahead if self.layout else None

    @property
    def class_names(self) -> tuple[str, ...] | None:
        return self.vocabulary or (names_of(self.labels[0]) if len(self.labels) == 1 else None) or None


@dataclass(frozen=True)
class MetadataFile:
    """The whole file. DL4J's normalizer.bin has no room for the axis on which each scaling works."""

    version: int
    metadata: Metadata
    normalizer_axes: tuple[int, ...] = ()
    input_types: tuple[dict[str, Any], ...] = ()  # which `netconf.load` gives back to the configuration
    recipe: dict[str, Any] | None = None  # likewise
    written_for: str | None = None  # the release before M2.1 whose form DL4J's entries have


@functools.cache
def _adapter() -> TypeAdapter[MetadataFile]:
    return TypeAdapter(MetadataFile)


def pack_entry(entry: MetadataFile) -> bytes:
    return _adapter().dump_json(entry, indent=2, exclude_defaults=True, exclude={"metadata": {"other_entries"}})


def unpack_entry(data: bytes) -> MetadataFile:
    try:
        stored = json.loads(data)
        if (version := stored["version"]) > VERSION:
            raise LaterVersion(f"it has version {version}, from a later netconf; this one reads up to {VERSION}")
        return _adapter().validate_python(_with_kinds(stored))
    except ValidationError as problem:
        first = problem.errors()[0]
        raise FormatError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FormatError("it is not a JSON object with a version number") from None


def _with_kinds(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had only numbers and categories, and did not name the kind."""
    metadata = stored["metadata"]
    for column in (*metadata.get("features", ()), *metadata.get("labels", ())):
        column.setdefault("kind", "category" if "categories" in column else "number")
    return stored
