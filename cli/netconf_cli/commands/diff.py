"""`netconf diff`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import netconf
from netconf.formats import is_model
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.loading import source_choices
from netconf_cli.options import AsJson, Defines, Which

if TYPE_CHECKING:
    from netconf.diff import Difference


@takes_data
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A configuration, a model zip or an ONNX export.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Another, in any form and of any release.")],
    data: DataRequest,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART", help="One of config, weights, normalizer, pipeline, predictions. May be repeated."
        ),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, metavar="T", help="For predictions, as a share of the largest, or of 1 if more.")
    ] = 1e-5,
    as_json: AsJson = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if they differ.")] = False,
    define: Defines = None,
    network: Which = None,
) -> None:
    """Show how two configurations or models differ. Models are also run, on --data or else on probes."""
    are_models = [is_model(each) or each.suffix.lower() == ".onnx" for each in (old, new)]
    wants_more = bool(data.source or set(only or ()) - {"config"})
    if all(are_models) and (wants_more or not only):
        from netconf_runtime.comparing import compare

        options = data.options if data.source else {}
        comparison = compare(old, new, data.source or None, tolerance=tolerance, only=only or (), **options)
        report(comparison.notes)
        found = comparison.differences
        if comparison.predictions and not comparison.predictions.differences:
            remark(str(comparison.predictions))
    else:
        from netconf.diff import differences

        before, after = (netconf.load(path, **vars(source_choices(define, network))) for path in (old, new))
        if wants_more:
            raise typer.BadParameter("a configuration has no weights, and makes no predictions; name two models")
        found = differences(before, after)
    _show(found, as_json)
    if found and exit_code:
        raise typer.Exit(1)


def _show(found: list["Difference"], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps([each.to_data() for each in found], indent=2))
    elif found:
        typer.echo("\n".join(map(str, found)))
    else:
        remark("no differences")
