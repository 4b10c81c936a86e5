"""`normalizer.bin`, as ND4J's NormalizerSerializer reads and writes it."""

from collections.abc import Sequence
from dataclasses import replace

from netconf_runtime.archive.nd4j import DataInput, FormatError, Header, pack, pack_text, pack_vector
from netconf_runtime.normalizers import Kind, Normalizer, Scaling

KINDS: dict[str, Kind] = {"STANDARDIZE": "standardize", "MIN_MAX": "minmax"}
TYPE_NAMES = {kind: name for name, kind in KINDS.items()}
HYBRID_KINDS: tuple[Kind | None, ...] = (None, "standardize", "minmax")  # by their number in a MULTI_HYBRID file
JAVA_OBJECT = b"\xac\xed"

Strategy = tuple[Kind | None, tuple[float, float]]


def unpack_normalizer(data: bytes) -> Normalizer | None:
    """None for a normalizer that only Java can read: a serialized object, or a class of the user's own."""
    if data.startswith(JAVA_OBJECT):
        return None
    reader = DataInput(data)
    if reader.text() != "NORMALIZER" or reader.integer() != 1:
        raise FormatError("it does not start as a normalizer does")
    name = reader.text()
    if name == "IMAGE_MIN_MAX":
        low, high, brightest = reader.values("ddd")
        return Normalizer((Scaling.of_pixels(brightest, (low, high)),))
    if name == "MULTI_HYBRID":
        return _read_hybrid(reader)
    if (kind := KINDS.get(name.removeprefix("MULTI_"))) is None:
        return None
    multi = name.startswith("MULTI_")
    (scales_labels,) = reader.values("?")
    inputs, outputs = reader.values("ii") if multi else (1, 1)
    target = _read_target(reader, kind)
    features = tuple(_read_scaling(reader, kind, target) for _ in range(inputs))
    labels = tuple(_read_scaling(reader, kind, target) for _ in range(outputs if scales_labels else 0))
    return Normalizer(features, labels, multi)


def pack_normalizer(normalizer: Normalizer, header: Header = "MIXED_DATA_TYPES") -> bytes:
    """The simplest of DL4J's normalizer types that holds these scalings."""
    features, labels = normalizer.features, normalizer.labels if any(normalizer.labels) else ()
    multi = normalizer.multi or len(features) > 1 or len(labels) > 1
    scalings = [scaling for scaling in (*features, *labels) if scaling]
    uniform = len({(each.kind, each.target) for each in scalings}) == 1 and all((*features, *labels))
    start = pack_text("NORMALIZER") + pack("i", 1)
    if uniform and scalings[0].kind == "image" and not (multi or labels):
        return start + pack_text("IMAGE_MIN_MAX") + pack("ddd", *scalings[0].target, scalings[0].second[0])
    if any(each.kind == "image" for each in scalings):
        raise FormatError("DL4J stores pixel scaling only for one input, with the labels left as they are")
    if not uniform:
        return start + pack_text("MULTI_HYBRID") + _pack_hybrid(features, labels, header)
    parts = [
        pack_text("MULTI_" * multi + TYPE_NAMES[scalings[0].kind]),
        pack("?", bool(labels)),
        pack("ii", len(features), len(labels) or -1) if multi else b"",
        _pack_target(scalings[0]),
        *(_pack_scaling(scaling, header) for scaling in scalings),
    ]
    return start + b"".join(parts)


def _read_target(reader: DataInput, kind: Kind | None) -> tuple[float, float]:
    return reader.values("dd") if kind == "minmax" else (0.0, 1.0)


def _pack_target(scaling: Scaling) -> bytes:
    return pack("dd", *scaling.target) if scaling.kind == "minmax" else b""


def _read_scaling(reader: DataInput, kind: Kind, target: tuple[float, float] = (0.0, 1.0)) -> Scaling:
    first, second = reader.array().ravel(), reader.array().ravel()
    if first.size != second.size:
        raise FormatError(f"its statistics have {first.size} and {second.size} values")
    return Scaling(kind, first, second, target)


def _pack_scaling(scaling: Scaling, header: Header) -> bytes:
    return b"".join(pack_vector(vector, header, as_row=True) for vector in (scaling.first, scaling.second))


def _read_strategy(reader: DataInput, *, with_target: bool = True) -> Strategy:
    number = reader.integer()
    if number not in range(len(HYBRID_KINDS)):
        raise FormatError(f"it names strategy {number}, which DL4J does not have")
    kind = HYBRID_KINDS[number]
    return kind, _read_target(reader, kind if with_target else None)


def _read_hybrid(reader: DataInput) -> Normalizer:
    """Three pairs, each for inputs and then outputs: statistics by index, a default strategy, strategies by index."""

    def read_statistics() -> Scaling:
        kind, _ = _read_strategy(reader, with_target=False)
        return _read_scaling(reader, kind or "standardize")

    statistics = [{reader.values("xxH")[0]: read_statistics() for _ in range(reader.integer())} for _ in range(2)]
    defaults = [_read_strategy(reader) for _ in range(2)]
    strategies = [{reader.integer(): _read_strategy(reader) for _ in range(reader.integer())} for _ in range(2)]
    features, labels = (
        tuple(
            replace(found[index], target=own.get(index, default)[1]) if index in found else None
            for index in range(max(found, default=-1) + 1)
        )
        for found, default, own in zip(statistics, defaults, strategies, strict=True)
    )
    return Normalizer(features, labels, multi=True)


def _pack_hybrid(features: Sequence[Scaling | None], labels: Sequence[Scaling | None], header: Header) -> bytes:
    statistics = strategies = b""
    for side in (features, labels):
        present = [(pack("ii", index, HYBRID_KINDS.index(each.kind)), each) for index, each in enumerate(side) if each]
        statistics += pack("i", len(present)) + b"".join(key + _pack_scaling(each, header) for key, each in present)
        strategies += pack("i", len(present)) + b"".join(key + _pack_target(each) for key, each in present)
    no_defaults = pack("ii", 0, 0)
    return statistics + no_defaults + strategies
