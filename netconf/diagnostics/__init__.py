"""Problems as data, each with a stable code, a place and a remedy."""

from netconf.diagnostics.options import option, override, wording
from netconf.diagnostics.record import (
    Diagnostic,
    JsonPath,
    Location,
    NetconfError,
    Severity,
    UsageError,
    error,
    format_path,
    once_each,
    raise_errors,
)

__all__ = [
    "Diagnostic",
    "JsonPath",
    "Location",
    "NetconfError",
    "Severity",
    "UsageError",
    "error",
    "format_path",
    "once_each",
    "option",
    "override",
    "raise_errors",
    "wording",
]
