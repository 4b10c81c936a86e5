"""What the server takes at most, and how it says no."""

from dataclasses import dataclass

from netconf.diagnostics import Diagnostic, Location, NetconfError

REQUEST = Location("request")


@dataclass(frozen=True)
class Limits:
    max_request_mib: float = 8
    max_rows: int = 100_000  # or characters of a text, in one request or forecast
    max_cells: int = 10_000_000  # rows times columns, in a request and in its answer
    max_pixels: int = 50_000_000  # of a picture, before it is resized
    upload_seconds: float = 60
    max_streams: int = 1000
    stream_seconds: float = 600  # since a stream's last request
    max_spare_columns: int = 1000  # beside those that the model knows
    max_activations: int = 250_000_000  # of all layers for one batch, where the data sets the input's size


class Refusal(NetconfError):
    """An error with an HTTP status of its own. Any other NetconfError is a 422."""

    status = 422


def refusal(status: int, code: str, message: str, *, help: str, location: Location | None = None) -> Refusal:
    found = Refusal(Diagnostic(code, "error", message, help=help, location=location))
    found.status = status
    return found


def require_at_most(
    count: int, most: int, what: str, holder: str = "request", help: str = "send less at a time"
) -> None:
    if count > most:
        raise refusal(413, "N762", f"the {holder} has more than {most:,} {what}", help=help)
