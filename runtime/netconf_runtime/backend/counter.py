"""The hash at the heart of DL4J's random generator."""

from typing import Any

_WORD = 0xFFFFFFFF


def random_bits(position: Any, root: Any, node: Any) -> Any:
    """23 random bits for a position in the stream: for one integer, or for a uint32 array of any namespace."""
    counter = position + 2
    first = root | (counter * ((node + 24243287) & _WORD))
    second = node ^ (counter * (first + 723829))
    mixed = ((first ^ second) * 0x9E3779BB) & _WORD
    rotated = (mixed << 5) | (mixed >> 27)
    return ((rotated * 5) & _WORD) >> 9
