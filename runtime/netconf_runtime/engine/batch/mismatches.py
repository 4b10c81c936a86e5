"""Messages for arrays of the wrong shape, with the likeliest remedy."""

from collections.abc import Sequence

from netconf.diagnostics import NetconfError, error
from netconf.plan import Input, Step
from netconf.shapes import InputType, Recurrent

Shape = tuple[int, ...]


def _axes(kind: InputType) -> str:
    """Such as `[batch, 6 features, steps]`."""
    names = ["steps"] if isinstance(kind, Recurrent) else kind.extent_fields
    extent = [name if n is None else f"{name} {n}" for name, n in zip(names, kind.extent, strict=True)]
    noun = "channels" if len(extent) > 1 else "features"
    features = noun if kind.features is None else f"{kind.features} {noun}"
    return f"[{', '.join(['batch', *extent, features] if kind.channels_last else ['batch', features, *extent])}]"


def features(source: Input, shape: Shape, inputs: int) -> NetconfError:
    kind = source.type
    who = f"input `{source.name}`" if inputs > 1 else "the network"
    notes, remedy = [], "reshape the array, or change `nin` of the first layer"
    if 0 in shape:
        remedy = "give at least one example, with at least one step"
    elif isinstance(kind, Recurrent) and len(shape) == 2:
        one_sequence, one_feature = ("x[None]", "x[:, :, None]") if kind.channels_last else ("x.T[None]", "x[:, None]")
        notes = [
            f"as one sequence of {shape[0]} steps with {shape[1]} features, it is `{one_sequence}`",
            f"as {shape[0]} sequences of {shape[1]} steps with one feature, it is `{one_feature}`",
        ]
        remedy = "add the missing axis"
    elif len(shape) == len(kind.shape):
        remedy = "if this is a single example, add the batch axis: `x[None]`"
    elif len(shape) == len(kind.shape) + 1 > 2 and shape[1 if kind.channels_last else -1] == kind.features:
        moved = "1, -1" if kind.channels_last else "-1, 1"
        remedy = f"the axes look swapped: use `numpy.moveaxis(x, {moved})`"
        if isinstance(kind, Recurrent):
            remedy += f", or set the layers' `rnnDataFormat` to {'NCW' if kind.channels_last else 'NWC'}"
    return error("N403", f"{who} takes {_axes(kind)}, not an array of shape {list(shape)}", notes=notes, help=remedy)


def labels(step: Step, shape: Shape) -> NetconfError:
    message = f"{step.label} takes labels of {_axes(step.output_type)}, not of shape {list(shape)}"
    return error("N404", message, help="reshape the labels")


def examples(shapes: Sequence[Shape]) -> NetconfError:
    counts = ", ".join(str(shape[0]) for shape in shapes)
    return error("N403", f"the inputs hold different numbers of examples: {counts}", help="put examples on axis 0")


def mask(what: str, shape: Shape, wanted: Shape) -> NetconfError:
    message = f"the {what} mask has shape {list(shape)}, not {list(wanted)}"
    return error("N405", message, help="give a mask with 1 for each step or example that counts, and 0 for the others")
