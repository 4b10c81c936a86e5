"""A normalizer that was saved apart from its model: by NormalizerSerializer, or by its own `save(File...)`."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from netconf.diagnostics import Location, NetconfError, error
from netconf.files import StrPath
from netconf.formats.file_kinds import ND4J_ARRAY, ND4J_NORMALIZER, naming_the_kind
from netconf.plan import Plan
from netconf.preprocessors import Preprocessor
from netconf_runtime.archive.entries import LARGEST_REST
from netconf_runtime.archive.nd4j import DataInput, FormatError
from netconf_runtime.archive.normalizer import unpack_normalizer
from netconf_runtime.backend import Array
from netconf_runtime.normalizers import Kind, Normalizer, Scaling

NormalizerFiles = StrPath | Sequence[StrPath]
Found = TypeVar("Found")

# What each file of `save` holds, in its order. The files themselves do not say.
_STATISTICS: dict[Kind, tuple[str, str]] = {"standardize": ("mean", "std"), "minmax": ("min", "max")}
_STATED = re.compile(r"^(?:mean|std|min|max)=")
_FORMS = "name the one file of NormalizerSerializer, or the two or four of the normalizer's `save`, in their order"


def read_normalizer(files: NormalizerFiles, plan: Plan) -> Normalizer:
    """The normalizer in one file of NormalizerSerializer, or in the two or four of `save`, for the planned network.

    Where neither their names nor their values show what such files hold, write `min=FILE` or `mean=FILE`.
    """
    names = [os.fspath(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    if len(names) not in (1, 2, 4):
        raise error("N610", f"a normalizer has 1, 2 or 4 files, not {len(names)}", help=_FORMS)
    paths = [Path(_STATED.sub("", name)) for name in names]
    with naming_the_kind(paths, wanted=[ND4J_NORMALIZER, ND4J_ARRAY]):
        if paths[1:]:
            normalizer = _from_vectors(names, [_read(path, _unpack_vector) for path in paths])
        else:
            normalizer = _read(paths[0], unpack_normalizer)
    _require_fit(normalizer, plan, Location(str(paths[0])))
    return normalizer


def _read(path: Path, unpack: Callable[[bytes], Found | None]) -> Found:
    try:
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size, LARGEST_REST))
        found = unpack(data)
    except OSError as problem:
        raise _unusable(path, str(problem.strerror), "check the file's name") from None
    except FormatError as problem:
        raise _unusable(path, str(problem), _FORMS) from None
    if found is None:
        raise _unusable(path, "only Java can run a normalizer of this class", "scale the inputs yourself")
    return found


def _unpack_vector(data: bytes) -> Array:
    return DataInput(data).array().ravel()


def _unusable(path: StrPath, reason: str, remedy: str) -> NetconfError:
    return error("N610", f"cannot use the normalizer: {reason}", help=remedy, location=Location(os.fspath(path)))


def _from_vectors(names: Sequence[str], vectors: Sequence[Array]) -> Normalizer:
    pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
    if any(first.size != second.size for first, second in pairs):
        raise _unusable(names[0], f"its files hold {', '.join(str(each.size) for each in vectors)} values", _FORMS)
    told = [_statistic_in(name) for name in names]
    kinds = [
        kind
        for kind, statistics in _STATISTICS.items()
        if all(word in (None, statistics[place % 2]) for place, word in enumerate(told))
        and all((second >= (first if kind == "minmax" else 0)).all() for first, second in pairs)
    ]
    if not kinds:
        raise _unusable(names[0], "its files are neither means and deviations, nor minima and maxima", _FORMS)
    if kinds[1:]:
        remedy = f"say which: write `mean={names[0]}` or `min={names[0]}` in place of that name"
        raise _unusable(names[0], "its files may be means and deviations, or minima and maxima", remedy)
    features, *labels = (Scaling(kinds[0], first, second) for first, second in pairs)
    return Normalizer((features,), tuple(labels))


def _statistic_in(name: str) -> str | None:
    """The one statistic that a name such as `featureMeans.bin` or `min=a.bin` has among its words."""
    if stated := _STATED.match(name):
        return stated[0][:-1]
    words = (word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]+", Path(name).name))
    found = {"mean", "std", "min", "max"}.intersection(words)
    return found.pop() if len(found) == 1 else None


def _require_fit(normalizer: Normalizer, plan: Plan, location: Location) -> None:
    # A preprocessor may take its input in several shapes.
    reshaped = {name for step in plan.steps if isinstance(step.node, Preprocessor) for name in step.inputs}
    inputs = [None if source.name in reshaped else source.type for source in plan.inputs]
    outputs = [plan.step(name).output_type for name in plan.outputs]
    for role, scalings, types in (("input", normalizer.features, inputs), ("output", normalizer.labels, outputs)):
        fitted = [scaling.first.size if scaling and scaling.kind != "image" else None for scaling in scalings]
        taken = [kind.shape[0] if kind else None for kind in types]  # DL4J scales the axis after the batch
        if len(fitted) > len(taken) or any(a and b and a != b for a, b in zip(fitted, taken, strict=False)):
            ours, theirs = (" and ".join(str(size or "any") for size in sizes) for sizes in (fitted, taken))
            message = f"the normalizer scales an {role} of {ours} values, but the network's has {theirs}"
            raise error("N611", message, help="name the normalizer that was fitted for this model", location=location)
