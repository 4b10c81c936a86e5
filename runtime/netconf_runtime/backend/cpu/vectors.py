"""A thin layer over LLVM's vector instructions, which LLVM maps to whatever the processor has."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

Value = Any
"""An LLVM value."""
Range = list[Value]  # a start and a stop

_TRIPLE, CPU_NAME, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
IS_X86: bool = _TRIPLE.startswith("x86_64")
IS_ARM: bool = _TRIPLE.startswith(("aarch64", "arm64"))
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 16 if IS_X86 and VECTOR_BYTES < 64 else 32
CACHE_LINE_BYTES = 64

INT32, INT64, BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()


def call(builder: Any, name: str, result: Any, *args: Value, fastmath: tuple[str, ...] = ()) -> Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args, fastmath=fastmath)


@functools.lru_cache
def _repeated(vector: Any, number: str) -> Value:
    """Constants are slow to make and to print. The number comes as text, since -0.0 equals 0.0."""
    return vector([float.fromhex(number)] * vector.count)


@functools.cache
def _integers(*numbers: int) -> Value:
    return ir.VectorType(INT32, len(numbers))(list(numbers))


def _once(builder: Any, emit: Callable[..., Value], *operands: Value) -> Value:
    """`emit(builder, *operands)`, unless this block has that value already. Compiling takes as long as the code is."""
    known = vars(builder.block).setdefault("known_values", {})
    if (key := (emit, *operands)) not in known:
        known[key] = emit(builder, *operands)
    return known[key]


def _step(builder: Any, address: Value, offset: Value) -> Value:
    return builder.gep(address, [offset])


class View:
    """A numba array during code generation. An axis of length 1 is broadcast."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Value) -> None:
        fields = context.make_array(array_type)(context, builder, array)
        self._builder, self.bits = builder, array_type.dtype.bitwidth
        self._data = builder.bitcast(fields.data, BYTES)
        self.shape = cgutils.unpack_tuple(builder, fields.shape)
        self.strides = [
            builder.select(builder.icmp_signed("==", length, INT64(1)), INT64(0), stride)
            for length, stride in zip(self.shape, cgutils.unpack_tuple(builder, fields.strides), strict=True)
        ]

    def address(self, *indices: Value) -> Value:
        """Where an element lies. Missing indices are zero."""
        address = self._data
        for index, stride in zip(indices, self.strides, strict=False):
            address = _once(self._builder, _step, address, _once(self._builder, ir.IRBuilder.mul, index, stride))
        return address

    def integer(self, index: Value) -> Value:
        """An element of a contiguous vector of int64."""
        return self._builder.load(self.integer_address(index))

    def integer_address(self, index: Value) -> Value:
        return self._builder.gep(self._builder.bitcast(self._data, INT64.as_pointer()), [index])


class Lanes:
    """Emits operations on vectors of floats: as wide as a register, or of `count` lanes."""

    def __init__(self, builder: Any, bits: int, count: int | None = None) -> None:
        self.builder = builder
        self.bits = bits
        self.count = count or VECTOR_BYTES * 8 // bits
        self.element = ir.FloatType() if bits == 32 else ir.DoubleType()
        self.type = ir.VectorType(self.element, self.count)
        self.suffix = f"v{self.count}f{bits}"

    def constant(self, value: float) -> Value:
        return _repeated(self.type, float(value).hex())

    def shuffle(self, first: Value, second: Value, order: list[int]) -> Value:
        return self.builder.shuffle_vector(first, second, _integers(*order))

    def splat(self, scalar: Value) -> Value:
        single = self.builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, INT32(0))
        return self.shuffle(single, single, [0] * self.count)

    def first(self, count: Value) -> Value:
        """A mask of the first `count` lanes."""
        lane_numbers = _integers(*range(self.count))
        return self.builder.icmp_signed("<", lane_numbers, self.splat(self.builder.trunc(count, INT32)))

    def across(self, start: Value, stop: Value) -> Iterator[tuple[Value, Value]]:
        """Emit the caller's loop body, given a position and a mask: for the whole vectors, then for what is left."""
        builder = self.builder
        left = builder.and_(builder.sub(stop, start), INT64(self.count - 1))
        edge = builder.sub(stop, left)
        with loop(builder, start, edge, self.count) as position:
            yield position, None
        with builder.if_then(builder.icmp_signed(">", left, INT64(0))):
            yield edge, self.first(left)

    def advance(self, address: Value, elements: Value) -> Value:
        return self.builder.gep(address, [elements], source_etype=self.element)

    def load_one(self, address: Value) -> Value:
        return self.builder.load(address, typ=self.element)

    def load_splat(self, address: Value) -> Value:
        return self.splat(self.load_one(address))

    def load(self, address: Value, mask: Value = None) -> Value:
        """Lanes outside `mask` are zero, and their memory is not touched."""
        if mask is None:
            return self.builder.load(address, align=1, typ=self.type)
        name = f"llvm.masked.load.{self.suffix}.p0"
        pointer = self.builder.bitcast(address, self.type.as_pointer())
        return call(self.builder, name, self.type, pointer, INT32(1), mask, self.constant(0))

    def store(self, value: Value, address: Value, mask: Value = None) -> None:
        pointer = self.builder.bitcast(address, self.type.as_pointer())
        if mask is None:
            self.builder.store(value, pointer, align=1)
        else:
            call(self.builder, f"llvm.masked.store.{self.suffix}.p0", ir.VoidType(), value, pointer, INT32(1), mask)

    def prefetch(self, address: Value, to_write: bool = False) -> None:
        """Emit a hint to load this address into the cache. An invalid address is harmless."""
        call(self.builder, "llvm.prefetch.p0", ir.VoidType(), address, INT32(int(to_write)), INT32(2), INT32(1))

    def sums(self, vectors: list[Value]) -> Value:
        """The sum of each vector's lanes, for as many vectors as there are lanes."""
        while (size := len(vectors) // 2) > 0:
            pairs = zip(vectors[:size], vectors[size:], strict=True)
            vectors = [self.builder.fadd(*self._swapped(*pair, size)) for pair in pairs]
        return vectors[0]

    def nonzero(self, vector: Value) -> Value:
        """An int64 with a bit for each lane that is not zero."""
        flags = self.builder.fcmp_unordered("!=", vector, self.constant(0))
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(self.count)), INT64)

    def math(self, name: str, *args: Value) -> Value:
        return call(self.builder, f"llvm.{name}.{self.suffix}", self.type, *args)

    def transpose(self, square: list[Value]) -> list[Value]:
        """Swap the off-diagonal blocks, at each size of block."""
        rows = list(square)
        for size in (1 << power for power in range(self.count.bit_length() - 1)):
            for top in (row for row in range(self.count) if not row & size):
                rows[top], rows[top + size] = self._swapped(rows[top], rows[top + size], size)
        return rows

    def _swapped(self, top: Value, bottom: Value, size: int) -> tuple[Value, Value]:
        """The odd blocks of `size` lanes in one vector change places with the even blocks in the other."""
        count = self.count
        upper = [lane + count - size if lane & size else lane for lane in range(count)]
        lower = [lane + count if lane & size else lane + size for lane in range(count)]
        return self.shuffle(top, bottom, upper), self.shuffle(top, bottom, lower)


def lesser(builder: Any, a: Value, b: Value) -> Value:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@contextmanager
def loop(builder: Any, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
    with cgutils.for_range_slice(builder, start, stop, INT64(step)) as (index, _):
        yield index


def narrowing(builder: Any, bits: int, length: Value) -> Iterator[tuple[Lanes, Value]]:
    """Emit the caller's loop body, given lanes and a position: for four registers, and then for ever fewer lanes.

    On short rows this is quicker than a mask.
    """
    count = 4 * Lanes(builder, bits).count
    with loop(builder, INT64(0), builder.and_(length, INT64(-count)), count) as position:
        yield Lanes(builder, bits, count), position
    while count := count // 2:
        with builder.if_then(builder.icmp_signed("!=", builder.and_(length, INT64(count)), INT64(0))):
            yield Lanes(builder, bits, count), builder.and_(length, INT64(-2 * count))


def cases(builder: Any, value: Value, options: Iterable[int]) -> Iterator[int]:
    """Emit the caller's loop body for each option, as the arms of a switch. Any other value does nothing."""
    done = builder.append_basic_block()
    switch = builder.switch(value, done)
    for option in options:
        block = builder.append_basic_block()
        switch.add_case(option, block)
        builder.position_at_end(block)
        yield option
        builder.branch(done)
    builder.position_at_end(done)


def up_to(builder: Any, count: Value, most: int) -> Iterator[int]:
    """Emit the caller's loop body `most` times in a row, of which the first `count` run, and at least one."""
    done = builder.append_basic_block()
    for index in range(most):
        yield index
        following = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed(">", count, INT64(index + 1)), following, done)
        builder.position_at_end(following)
    builder.branch(done)
    builder.position_at_end(done)


def whole_and_partial(builder: Any, is_whole: Value) -> Iterator[bool]:
    """Emit the caller's loop body twice, as the two arms of a branch: masks are slow, so only edges use them."""
    with builder.if_else(is_whole, likely=True) as arms:
        for arm, whole in zip(arms, (True, False), strict=True):
            with arm:
                yield whole
