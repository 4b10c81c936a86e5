"""`netconf serve`."""

from typing import Annotated, Any

import typer

from netconf_cli.data_options import takes_reading
from netconf_cli.models import Backend, ModelFile, Threshold, open_model
from netconf_cli.options import NormalizerFiles


@takes_reading
def serve(
    model: ModelFile,
    reading: dict[str, Any],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 is open to all.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 takes any free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Answer under this name too, as behind a proxy.")
    ] = None,
    max_request_mib: Annotated[int, typer.Option(min=1, metavar="N", help="The largest request, in MiB.")] = 8,
    max_rows: Annotated[int, typer.Option(min=1, metavar="N", help="The most rows in a request.")] = 100_000,
    max_streams: Annotated[int, typer.Option(min=0, metavar="N", help="The most streams that may be open.")] = 1000,
    stream_seconds: Annotated[int, typer.Option(min=1, metavar="N", help="Close a stream that is idle so long.")] = 600,
    threshold: Threshold = None,
    normalizer: NormalizerFiles = None,
    backend: Backend = "auto",
) -> None:
    """Answer POST /predict over HTTP. It takes JSON rows, CSV or a picture, and /docs describes it."""
    from netconf_runtime.serving import Limits, Server

    limits = Limits(max_request_mib, max_rows, max_streams=max_streams, stream_seconds=stream_seconds)
    opened = open_model(model, backend, normalizer)
    with Server(opened, host, port, limits, allow_host or (), threshold=threshold, **reading) as server:
        server.wait(typer.echo)
