"""The options that say how data is read, declared once for all the commands that read any."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from netconf_cli.console import report

if TYPE_CHECKING:
    from netconf.shapes import InputType
    from netconf_runtime import Network
    from netconf_runtime.data import DataSet
    from netconf_runtime.mpi import Ranks

Align = StrEnum("Align", ["start", "end"])


class DataRequest(NamedTuple):
    source: list[str]
    labels: str | None
    # The fields of netconf_runtime.data.DataOptions.
    options: dict[str, Any]
    ranks: "Ranks | None" = None

    def read(self, net: "Network", *, labelled: bool = True, like: "DataSet | None" = None) -> "DataSet":
        from netconf_runtime.data import read_data

        if not self.source:
            raise _no_data()
        read = self.ranks.read_data if self.ranks else read_data
        data = read(net, self.source, self.labels, labelled=labelled, like=like, **self.options)
        report(data.notes)
        return data

    def sizes(self) -> tuple["InputType", int]:
        """The type of input and the number of outputs that suit the data."""
        from netconf_runtime.data import describe_data

        found = describe_data(self.source, self.labels, **self.options)
        return found.input_type, found.outputs


def _no_data() -> typer.BadParameter:
    return typer.BadParameter(
        "it is missing; name the data with --data, or plain text with --text", param_hint="--data"
    )


def _option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Data", **more)


Names = list[str] | None


def _request(
    data: Annotated[
        Names, _option("--data", "PATH", "A table, .npz, .npy or IDX file; or a folder or quoted glob of files.")
    ] = None,
    text: Annotated[Names, _option("--text", "PATH", "Plain text, for a model of its characters.")] = None,
    label: Annotated[
        Names,
        _option("--label", "COLUMN", "The columns of labels, by name or number from 0: species, -1, a,b or 2..5."),
    ] = None,
    labels: Annotated[
        str | None, _option("--labels", "PATH", "The labels, where they have files of their own.")
    ] = None,
    features: Annotated[Names, _option("--features", "COLUMN", "The features. By default, all the rest.")] = None,
    ignore: Annotated[Names, _option("--ignore", "COLUMN", "Columns to leave out.")] = None,
    categorical: Annotated[
        Names, _option("--categorical", "COLUMN", "Columns of numbers that stand for categories.")
    ] = None,
    classes: Annotated[str | None, _option("--classes", "A,B,...", "The class names, in the outputs' order.")] = None,
    header: Annotated[bool | None, _option("--header/--no-header", None, "Whether the first row holds names.")] = None,
    decimal_comma: Annotated[bool, _option("--decimal-comma", None, "Read 1,234 as 1.234.")] = False,
    sequence_id: Annotated[
        str | None, _option("--sequence-id", "COLUMN", "The column that says which sequence a row belongs to.")
    ] = None,
    order_by: Annotated[str | None, _option("--order-by", "COLUMN", "Sort the steps by this number or date.")] = None,
    window: Annotated[
        int | None, _option("--window", "STEPS", "Cut a series, or a text, into examples of this length.", min=1)
    ] = None,
    per_sequence: Annotated[bool, _option("--per-sequence", None, "Use only the last step's label or output.")] = False,
    align: Annotated[
        Align | None, _option("--align", "start|end", "Where features and labels of unequal length meet.")
    ] = None,
    channels_last: Annotated[bool, _option("--channels-last", None, "Arrays have their features last.")] = False,
    characters: Annotated[str | None, _option("--characters", "TEXT", "The vocabulary, in the inputs' order.")] = None,
    stream: Annotated[
        bool | None, _option("--stream/--no-stream", None, "Keep the data on disk. By default, above 256 MiB.")
    ] = None,
) -> DataRequest:
    options = dict(locals())  # most parameters are fields of DataOptions as they stand
    del options["data"], options["labels"]
    if data and text:
        raise typer.BadParameter("give --data or --text, not both")
    options |= {name: options[name] or () for name in ("label", "features", "ignore", "categorical")}
    options |= {"classes": classes.split(",") if classes else (), "align": align and align.value, "text": bool(text)}
    if not (data or text) and (labels or any(options.values())):
        raise _no_data()
    return DataRequest(data or text or [], labels, options)


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the data options. It receives them as its parameter `data`, a DataRequest."""
    added = inspect.signature(_request).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "data"]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *added.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        request = _request(**{name: arguments.pop(name) for name in added})
        command(data=request, **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
