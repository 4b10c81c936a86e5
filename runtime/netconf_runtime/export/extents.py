"""DL4J's files do not state the size of their images or sequences, so sizes that fit are searched for."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from netconf.network import Configuration
from netconf.plan.inference import infer
from netconf.shapes import InputType

LONGEST = 2048


def fitting_lengths(
    config: Configuration, types: Sequence[InputType], index: int, axis: int, lengths: Iterable[int]
) -> Iterator[tuple[int, list[InputType]]]:
    """Those of `lengths` that the layers accept on one axis of one input, each with the inputs' types."""
    links, shape = config.links(), types[index].shape
    for length in lengths:
        changed = types[index].with_shape([*shape[:axis], length, *shape[axis + 1 :]])
        trial = [*types[:index], changed, *types[index + 1 :]]
        if not infer(links, config.input_names, trial).problems:
            yield length, trial


def open_axes(types: Sequence[InputType]) -> list[tuple[int, int]]:
    """The input and the axis of each length that is not fixed."""
    return [(index, axis) for index, kind in enumerate(types) for axis, n in enumerate(kind.shape) if n is None]


def settled(config: Configuration, types: Sequence[InputType], preferred: int) -> Sequence[InputType] | None:
    """With each open length set to the first that fits, from `preferred` on. None if there is none."""
    for index, axis in open_axes(types):
        lengths = itertools.chain(range(preferred, LONGEST + 1), range(preferred - 1, 0, -1))
        found = next(fitting_lengths(config, types, index, axis, lengths), None)
        if found is None:
            return None
        _, types = found
    return types
