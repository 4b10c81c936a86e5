"""Seeded random sizes of dense and LSTM networks, which nothing was tuned to."""

import math
import random
import re
from collections.abc import Iterator

_MOST_MULTIPLICATIONS = 3e9  # in a forward pass, so that a step takes well under a second


def names(count: int) -> tuple[str, ...]:
    """Such as `lstm 2x37, 12 inputs, batch 5, 90 steps`."""
    drawn = _drawn(random.Random(0))
    return tuple(next(drawn) for _ in range(count))


def parse(name: str) -> tuple[str, int, int, int, int, int]:
    """The kind, examples, inputs, width, depth and steps."""
    depth, width, inputs, examples, *steps = map(int, re.findall(r"\d+", name))
    return name.split()[0], examples, inputs, width, depth, *(steps or [1])


def _drawn(rng: random.Random) -> Iterator[str]:
    def between(least: int, most: int) -> int:
        return round(math.exp(rng.uniform(math.log(least), math.log(most))))

    while True:
        depth, width, inputs, examples = rng.randint(1, 3), between(3, 1024), between(3, 1024), between(1, 512)
        sizes, steps = f"{depth}x{width}, {inputs} inputs, batch {examples}", between(1, 1000)
        if rng.random() < 1 / 3:
            yield f"dense {sizes}"
        elif examples * steps * 4 * width * (inputs + 2 * depth * width) < _MOST_MULTIPLICATIONS:
            yield f"lstm {sizes}, {steps} steps"
