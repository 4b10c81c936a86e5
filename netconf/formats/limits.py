"""The limits on a configuration, far above real use, that keep a hostile file from taking the time or the memory."""

from netconf.diagnostics import Location, NetconfError, error
from netconf.diagnostics.spelling import loose

MAX_BYTES = 8 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 64
MAX_LAYERS = 5_000
# Each Bidirectional doubles what is inside it.
MAX_DOUBLINGS = 4


def check_length(text: str | bytes, name: str) -> None:
    if len(text) > MAX_BYTES:
        raise _past_limit(name, f"is larger than {MAX_BYTES // 2**20} MiB")


def check_size(name: str | None, values: int = 0, depth: int = 0) -> None:
    if values > MAX_VALUES:
        raise _past_limit(name, f"holds more than {MAX_VALUES:,} values")
    if depth > MAX_DEPTH:
        raise _past_limit(name, f"is nested more than {MAX_DEPTH} levels deep")


def check_layers(data: object, name: str) -> None:
    """For data in any form: DL4J's of any release, or the short form."""
    parts = data.values() if isinstance(data, dict) else ()
    if any(isinstance(part, dict | list) and len(part) > MAX_LAYERS for part in parts):
        raise _past_limit(name, f"has more than {MAX_LAYERS:,} layers")
    if _doublings(data) > MAX_DOUBLINGS:
        raise _past_limit(name, f"has Bidirectional more than {MAX_DOUBLINGS} deep inside itself")


def _doublings(data: object) -> int:
    if isinstance(data, list):
        return max(map(_doublings, data), default=0)
    if not isinstance(data, dict):
        return 0
    names = (str(data.get("@class")).rpartition(".")[2], *data)
    doubles = any(loose(name) == "bidirectional" for name in names)
    return doubles + max(map(_doublings, data.values()), default=0)


def _past_limit(name: str | None, excess: str) -> NetconfError:
    remedy = "check that this is the right file: a network of a thousand layers is well within the limit"
    return error("N107", f"the configuration {excess}", help=remedy, location=Location(name) if name else None)
