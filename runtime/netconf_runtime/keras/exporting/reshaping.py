"""Preprocessors and vertices, which move values about or join them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf import preprocessors, vertices
from netconf.keras_preprocessors import Rearranging
from netconf.preprocessors import Preprocessor
from netconf.shapes import FeedForward, InputType, Recurrent, product
from netconf.vertices.base import Vertex
from netconf_runtime.backend import Array
from netconf_runtime.keras.correspondence.layers import keras_name
from netconf_runtime.keras.exporting.elementwise import rescale
from netconf_runtime.keras.exporting.recurrent import identity_rnn
from netconf_runtime.keras.exporting.sketch import NO_COUNTERPART, KerasLayer, Sketch
from netconf_runtime.unsupported import Unsupported


def keras_axes(kind: InputType) -> list[int]:
    """For each of DL4J's axes of one example, its number in Keras."""
    axes = list(range(1, len(kind.shape) + 1))
    return axes if kind.channels_last else [axes[-1], *axes[:-1]]


def reshape(sketch: Sketch, x: KerasLayer, source: InputType, target: InputType, order: str = "c") -> KerasLayer:
    """As DL4J reshapes each example in its own axes. Column by column is row by row with the axes reversed."""
    if None in target.shape:
        raise Unsupported("reshapes to a length that is not fixed")
    direction = slice(None, None, 1 if order == "c" else -1)
    axes, shape = keras_axes(target)[direction], target.shape[direction]
    x = _permuted(sketch, x, keras_axes(source)[direction], source.shape[direction])
    back = [axes.index(axis) + 1 for axis in sorted(axes)]
    final = [shape[axis - 1] for axis in back]
    if not _moves_values(back, final):
        shape, back = tuple(final), sorted(back)
    if len(shape) == 1 and None not in source.shape:
        return sketch.add_for_examples("Flatten", x)
    return _permuted(sketch, sketch.add_for_examples("Reshape", x, target_shape=shape), back, final)


def _moves_values(axes: Sequence[int], lengths: Sequence[int | None]) -> bool:
    long = [axis for axis, length in zip(axes, lengths, strict=True) if length != 1]
    return long != sorted(long)


def _permuted(sketch: Sketch, x: KerasLayer, axes: Sequence[int], lengths: Sequence[int | None]) -> KerasLayer:
    return sketch.add_for_examples("Permute", x, dims=axes) if _moves_values(axes, lengths) else x


def _rearrange(sketch: Sketch, node: Rearranging, x: KerasLayer, kind: InputType) -> KerasLayer:
    target, order = node.output_type(kind), node.order(kind)
    if order == (0, 2, 3, 1) and not (target.extent or kind.channels_last):
        kind = kind.replace(format="NHWC")
    elif list(order) != sorted(order) or x.in_steps:
        raise Unsupported("reorders axes in a way that netconf does not write for Keras")
    return reshape(sketch, x, kind, target)


def preprocess(sketch: Sketch, node: Preprocessor, x: KerasLayer, kind: InputType) -> KerasLayer:
    target = node.output_type(kind)
    if isinstance(node, preprocessors.ComposableInputPreProcessor):
        for part in node.preprocessors:
            x, kind = preprocess(sketch, part, x, kind), part.output_type(kind)
        return x
    if isinstance(node, Rearranging):
        return _rearrange(sketch, node, x, kind)
    if target == kind:
        return x
    if isinstance(kind, Recurrent):
        x, kind = replace(x, in_steps=True), FeedForward(size=kind.size)
    if isinstance(node, preprocessors.ImagePreprocessor):
        rows = FeedForward(size=node.size)
        x = reshape(sketch, x, kind, rows if kind.extent else target)
    elif not isinstance(node, preprocessors.SequencePreprocessor):
        raise Unsupported(NO_COUNTERPART)
    if not isinstance(target, Recurrent):
        return x
    return replace(x, in_steps=False) if x.in_steps else sketch.add("RepeatVector", x, n=1)


def vertex(sketch: Sketch, node: Vertex, inputs: Sequence[KerasLayer], kinds: Sequence[InputType]) -> KerasLayer:
    x, kind = inputs[0], kinds[0]
    axes = [axis + x.in_steps for axis in keras_axes(kind)]
    match node:
        case vertices.MergeVertex() | vertices.ElementWiseVertex() if len(inputs) == 1:
            return x
        case vertices.MergeVertex():
            return sketch.add("Concatenate", inputs, axis=axes[node.axis(kind)])
        case vertices.ElementWiseVertex():
            return sketch.add(str(keras_name(node, 0)), inputs)
        case vertices.ScaleVertex():
            return rescale(sketch, x, node.scale_factor)
        case vertices.ShiftVertex():
            return rescale(sketch, x, 1.0, node.shift_factor)
        case vertices.L2NormalizeVertex() if 0 not in (node.dimension or ()):
            return sketch.add("UnitNormalization", x, axis=[axes[axis - 1] for axis in node.dimension or ()] or axes)
        case vertices.SubsetVertex() if kind.features and not kind.channels_last:
            return _multiplied(sketch, x, np.eye(kind.features, node.to - node.from_ + 1, -node.from_))
        case vertices.PoolHelperVertex():
            return sketch.add_for_examples("Cropping2D", x, cropping=[[1, 0], [1, 0]])
        case vertices.ReshapeVertex() if _keeps_batch(node, kind) and not x.in_steps:
            return reshape(sketch, x, kind, node.output_type(kind), node.reshape_order)
        case vertices.LastTimeStepVertex():
            return identity_rnn(sketch, x, kind.features)
        case vertices.ReverseTimeSeriesVertex():
            return identity_rnn(sketch, x, kind.features, go_backwards=True, return_sequences=True)
        case vertices.DuplicateToTimeSeriesVertex():
            return _duplicate(sketch, node.input_name, x, kind)
    raise Unsupported(NO_COUNTERPART)


def _keeps_batch(node: vertices.ReshapeVertex, kind: InputType) -> bool:
    return product(kind.shape) in (None, product(node.new_shape[1:]))


def _duplicate(sketch: Sketch, name: str, x: KerasLayer, kind: InputType) -> KerasLayer:
    """The vector is added to zeros that have the input's steps."""
    (steps,) = (each.type for each in sketch.plan.inputs if each.name == name)
    if not isinstance(steps, Recurrent) or steps.size is None:
        raise Unsupported(f"takes its steps from `{name}`, whose shape is not known", "state the input's shape")
    zeros = _multiplied(sketch, sketch.results[name], np.zeros((steps.size, 1)))
    return sketch.add("Add", [zeros, sketch.add("RepeatVector", x, n=1)])


def _multiplied(sketch: Sketch, x: KerasLayer, matrix: Array) -> KerasLayer:
    return sketch.add("Dense", x, {"kernel": matrix}, units=matrix.shape[1], use_bias=False, trainable=False)
