"""The options that say how data is read, declared once for all the commands that read any."""

import functools
import inspect
from collections.abc import Callable, Collection
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import typer

from netconf.files import StrPath

Task = StrEnum("Task", ["classification", "multilabel", "regression"])
Align = StrEnum("Align", ["start", "end"])
ChannelOrder = StrEnum("ChannelOrder", ["grey", "bgr", "rgb", "rgba", "rgbx"])
Resizing = StrEnum("Resizing", ["bilinear", "antialiased", "nearest"])
PixelScale = StrEnum("PixelScale", {"unit": "0..1", "signed": "-1..1", "none": "none"})


class DataRequest(NamedTuple):
    source: list[StrPath]
    labels: StrPath | None
    # The fields of netconf_runtime.data.DataOptions.
    options: dict[str, Any]

    def required(self) -> list[StrPath]:
        if not self.source:
            raise _no_data()
        return self.source


def _no_data() -> typer.BadParameter:
    return typer.BadParameter(
        "it is missing; name the data with --data, or plain text with --text", param_hint="--data"
    )


def _option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Data", **more)


Names = list[str] | None


def _request(
    data: Annotated[
        Names,
        _option(
            "--data", "PATH", "A table, .ts, .npz, .npy or IDX file; a folder or quoted glob; - for standard input."
        ),
    ] = None,
    text: Annotated[Names, _option("--text", "PATH", "Plain text, for a model of its characters.")] = None,
    label: Annotated[
        Names,
        _option("--label", "COLUMN", "The columns of labels, by name or number from 0: species, -1, a,b or 2..5."),
    ] = None,
    labels: Annotated[
        str | None, _option("--labels", "PATH", "The labels, where they have files of their own.")
    ] = None,
    task: Annotated[
        Task | None, _option("--task", "TASK", "What the labels are: classification, multilabel or regression.")
    ] = None,
    features: Annotated[Names, _option("--features", "COLUMN", "The features. By default, all the rest.")] = None,
    ignore: Annotated[Names, _option("--ignore", "COLUMN", "Columns to leave out.")] = None,
    categorical: Annotated[
        Names, _option("--categorical", "COLUMN", "Columns of numbers that stand for categories.")
    ] = None,
    datavec: Annotated[
        str | None, _option("--datavec", "FILE", "The TransformProcess or Schema that prepares the model's rows.")
    ] = None,
    classes: Annotated[str | None, _option("--classes", "A,B,...", "The class names, in the outputs' order.")] = None,
    header: Annotated[bool | None, _option("--header/--no-header", None, "Whether the first row holds names.")] = None,
    decimal_comma: Annotated[bool, _option("--decimal-comma", None, "Read 1,234 as 1.234.")] = False,
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", "Of text files that are not UTF-8, such as cp1252 or utf-16.")
    ] = None,
    day_first: Annotated[
        bool | None, _option("--day-first/--no-day-first", None, "Whether 01/02/2024 is in February.")
    ] = None,
    sequence_id: Annotated[
        str | None, _option("--sequence-id", "COLUMN", "The column that says which sequence a row belongs to.")
    ] = None,
    order_by: Annotated[str | None, _option("--order-by", "COLUMN", "Sort the steps by this number or date.")] = None,
    ahead: Annotated[
        int | None, _option("--ahead", "STEPS", "Forecast this many steps past a series' end.", min=1, max=10**6)
    ] = None,
    known_ahead: Annotated[
        Names, _option("--known-ahead", "COLUMN", "Columns whose future values a forecast is given.")
    ] = None,
    every: Annotated[
        str | None, _option("--every", "INTERVAL", "The time between a series' rows, such as month or '15 minutes'.")
    ] = None,
    seasons: Annotated[
        list[int] | None, _option("--seasons", "STEPS", "The length of a series' season. Repeat it for several.", min=2)
    ] = None,
    window: Annotated[
        int | None, _option("--window", "STEPS", "Cut a series, or a text, into examples of this length.", min=1)
    ] = None,
    per_sequence: Annotated[
        bool | None, _option("--per-sequence/--no-per-sequence", None, "Use only the last step's label or output.")
    ] = None,
    align: Annotated[
        Align | None, _option("--align", "start|end", "Where features and labels of unequal length meet.")
    ] = None,
    channels_last: Annotated[bool, _option("--channels-last", None, "Arrays have their features last.")] = False,
    picture_size: Annotated[
        str | None, _option("--picture-size", "HxW", "Resize pictures to this height and width, such as 224x224.")
    ] = None,
    channel_order: Annotated[
        ChannelOrder | None,
        _option("--channel-order", "ORDER", "The pictures' channels: grey, bgr, rgb, rgba or rgbx."),
    ] = None,
    resizing: Annotated[
        Resizing | None, _option("--resizing", "METHOD", "bilinear as in DL4J, or Pillow's antialiased or nearest.")
    ] = None,
    pixel_scale: Annotated[
        PixelScale | None, _option("--pixel-scale", "RANGE", "0..1, -1..1 or none, for a model with no normalizer.")
    ] = None,
    characters: Annotated[str | None, _option("--characters", "TEXT", "The vocabulary, in the inputs' order.")] = None,
    stream: Annotated[
        bool | None, _option("--stream/--no-stream", None, "Keep the data on disk. By default, above 256 MiB.")
    ] = None,
) -> DataRequest:
    options = dict(locals())  # most parameters are fields of DataOptions as they stand
    del options["data"], options["labels"]
    if data and text:
        raise typer.BadParameter("give --data or --text, not both")
    options |= {name: choice.value for name, choice in options.items() if isinstance(choice, StrEnum)}
    options |= {"classes": classes.split(",") if classes else (), "text": bool(text)}
    if not (data or text) and (labels or any(options.values())):
        raise _no_data()
    if [*(data or text or ()), labels].count("-") > 1:
        raise typer.BadParameter("standard input can be read only once; give the rest as files")
    return DataRequest(list(map(_source, data or text or ())), labels and _source(labels), options)


def _source(name: str) -> StrPath:
    if name != "-":
        return name
    from netconf_runtime.data.readers.files import standard_input

    return standard_input()


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the data options. It receives them as its parameter `data`, a DataRequest."""
    return _with_options(command, "data", _request)


def takes_reading(command: Callable[..., None]) -> Callable[..., None]:
    """For a command whose data comes later. Its parameter `reading` gets the options that were given."""
    defaults = _request().options

    def reading(**arguments: Any) -> dict[str, Any]:
        options = _request(data=["later"], **arguments).options
        return {name: value for name, value in options.items() if value != defaults[name]}

    of_files = "data", "text", "label", "labels", "task", "categorical", "datavec", "align", "stream"
    return _with_options(command, "reading", reading, of_files)


def _with_options(
    command: Callable[..., None], receiver: str, gather: Callable[..., object], left_out: Collection[str] = ()
) -> Callable[..., None]:
    added = {name: each for name, each in inspect.signature(_request).parameters.items() if name not in left_out}
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != receiver]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *added.values())]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        gathered = gather(**{name: arguments.pop(name) for name in added})
        command(**{receiver: gathered}, **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
