"""A list of calls that computes a network for one example, and the memory that it needs."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from netconf_runtime.export.source.code import Allocation, Body, Function, FunctionCall, Library
from netconf_runtime.export.source.sizes import Size, Varying, bound, product

_LARGEST_INDEX = 2**31 - 1


class Buffer(NamedTuple):
    """An array of [frame, *extent, feature]. There is one frame, unless the steps of a sequence have become frames."""

    storage: Allocation
    frames: Size
    extent: tuple[Size, ...]
    features: int
    mask: "Buffer | None" = None
    """Inside a MaskZeroLayer: one feature, which is zero at the steps of padding."""

    def blank(self) -> "Buffer":
        """A new array of the same shape, with the same mask."""
        return self._replace(storage=Allocation("work", self.size))

    @property
    def places(self) -> Size:
        return product(self.frames, *self.extent)

    @property
    def size(self) -> Size:
        return product(self.places, self.features)


def new_buffer(frames: Size, extent: tuple[Size, ...], features: int) -> Buffer:
    return Buffer(Allocation("work", product(frames, *extent, features)), frames, extent, features)


class Argument(NamedTuple):
    storage: Allocation
    shape: tuple[Size, ...]
    """As DL4J has it, without the batch."""


@dataclass
class Procedure:
    library: Library
    inputs: list[Argument] = field(default_factory=list)
    outputs: list[Argument] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)
    """The name of each sequence's length, with the number of its input."""
    states: list[Allocation] = field(default_factory=list)
    calls: list[FunctionCall] = field(default_factory=list)
    faults: dict[str, None] = field(default_factory=dict)
    """Tests of the lengths, none of which may hold."""
    slots: list[tuple[int, int]] = field(default_factory=list)
    """The work arrays, each with so many values for each step and so many besides."""
    remark: str = "input"

    def longest(self) -> list[str]:
        """Statements that set `steps`, where there are several lengths."""
        if list(self.lengths) in ([], ["steps"]):
            return []
        return ["int steps = 0;", *(f"if ({name} > steps) steps = {name};" for name in self.lengths)]

    @property
    def work(self) -> tuple[int, int]:
        return sum(per_step for per_step, _ in self.slots), sum(extra for _, extra in self.slots)

    @contextmanager
    def call(
        self, writes: Mapping[str, Allocation], reads: Mapping[str, Allocation], is_test: bool = False
    ) -> Iterator[Body]:
        """Adds a call of the function that the block writes. The keys name its parameters."""
        yield (body := Body(self.library))
        function = Function(tuple(writes), tuple(reads), tuple(body.lines), is_test)
        self.library.functions.setdefault(function, f"function{len(self.library.functions)}")
        self.calls.append(FunctionCall(function, (*writes.values(), *reads.values()), self.remark))

    def reads(self, storage: Allocation) -> bool:
        return any(storage in call.arrays for call in self.calls)

    def require_positive(self, length: Size) -> None:
        if isinstance(length, Varying):
            self.faults[f"{length} < 1"] = None

    def allot(self) -> None:
        """Give each work array a slot, which others share when their uses do not overlap."""
        last_use = {storage: turn for turn, call in enumerate(self.calls) for storage in call.arrays}
        slot_of: dict[Allocation, int] = {}
        for turn, call in enumerate(self.calls):
            slot_of = {storage: slot for storage, slot in slot_of.items() if last_use[storage] >= turn}
            for storage in call.arrays:
                if storage.role == "work" and storage not in slot_of:
                    slot_of[storage] = self._slot(bound(storage.size), set(slot_of.values()))
                    storage.name = f"work{slot_of[storage]}"
        per_step, extra = self.work
        if self.lengths:
            per_step += sum(bound(arg.storage.size)[0] for arg in self.inputs + self.outputs)
            limits = *(f"{name} < 1" for name in self.lengths), f"steps > {(_LARGEST_INDEX - extra) // per_step}"
            self.faults = dict.fromkeys([*limits, *self.faults])

    def _slot(self, need: tuple[int, int], busy: set[int]) -> int:
        free = [slot for slot in range(len(self.slots)) if slot not in busy]
        if not free:
            self.slots.append(need)
            return len(self.slots) - 1
        slot = min(free, key=lambda slot: math.dist(self.slots[slot], need))
        self.slots[slot] = max(self.slots[slot][0], need[0]), max(self.slots[slot][1], need[1])
        return slot

    def statements(self, on_fault: str) -> Iterator[str]:
        """The calls, each run of them under the name of its layer's class."""
        remark = None
        for call in self.calls:
            if call.remark != remark:
                yield f"/* {(remark := call.remark)} */"
            arguments = [storage.name for storage in call.arrays] + call.function.lengths
            text = f"{self.library.functions[call.function]}({', '.join(arguments)})"
            yield f"if ({text} != 0) {on_fault};" if call.function.is_test else f"{text};"
