"""Whatever is done to a view, the layers that store it give what NumPy gives."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from netconf import layers
from netconf.builder.settings import Settings
from netconf.shapes import Convolutional
from netconf_runtime.draft.assembly import network
from netconf_runtime.draft.axes import arranged, cut, joined, reshaped
from netconf_runtime.draft.graph import IDENTITY, Draft
from netconf_runtime.draft.linear import combined, linear_map, projected, reduced
from netconf_runtime.draft.tensors import Tensor

SHAPES = [(24,), (6, 4), (4, 6), (2, 3, 4), (3, 1, 8), (2, 2, 2, 3), (1, 24)]


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_operations_on_views_give_what_numpy_gives(seed):
    random = np.random.default_rng(seed)
    draft, x = Draft(examples=int(random.choice([1, 5]))), random.normal(size=(5, 2, 3, 4))
    draft.inputs["x"] = Convolutional(channels=2, height=3, width=4)
    y, wanted = Tensor("x", draft.inputs["x"], draft.examples), x
    for _ in range(2):
        shape = SHAPES[random.integers(len(SHAPES))]
        order = [0, *random.permutation(range(1, len(shape) + 1)).tolist()]
        y, wanted = reshaped(draft, y, [-1, *shape]).transposed(order), wanted.reshape(-1, *shape).transpose(order)
    axis = int(random.integers(1, wanted.ndim))
    length = wanted.shape[axis]
    match random.integers(5):
        case 0:
            matrix = random.normal(size=(length, 2))
            y, wanted = (
                projected(draft, "y", y, axis, matrix),
                np.moveaxis(np.tensordot(wanted, matrix, (axis, 0)), -1, axis),
            )
        case 1:
            y, wanted = cut(draft, "y", y, axis, length // 2, length), wanted.take(range(length // 2, length), axis)
        case 2:
            y, wanted = joined(draft, "y", [y, y], axis), np.concatenate([wanted, wanted], axis)
        case 3:
            y = combined(draft, "y", "Subtract", y, reduced(draft, "top", y, [axis], "MAX", keep=True))
            wanted = wanted - wanted.max(axis, keepdims=True)
        case 4:
            scale = random.normal(size=wanted.shape[axis:])
            y, wanted = linear_map(draft, "y", y, scale, 2), wanted * scale + 2
    end = draft.add("end", layers.ActivationLayer(activation=IDENTITY), arranged(draft, y))
    net = network(draft, [end.name], Settings(), "reference", seeded=False)
    np.testing.assert_allclose(net.output(x), wanted, atol=1e-5)
