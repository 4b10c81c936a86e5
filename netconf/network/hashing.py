"""The order in which Java's hash tables give back their keys, which shows in DL4J's files and parameter layout."""

from collections.abc import Collection
from typing import TypeVar

Key = TypeVar("Key", int, str)


def in_hash_order(keys: Collection[Key]) -> list[Key]:
    """The keys as a HashMap or HashSet lists them, having received them in this order."""
    buckets = 16
    while len(keys) > buckets * 0.75:
        buckets *= 2

    def bucket(key: Key) -> int:
        code = _hash_code(key)
        return (code ^ code >> 16) % buckets

    return sorted(keys, key=bucket)


def _hash_code(key: int | str) -> int:
    if isinstance(key, int):
        return key % 2**32
    code = 0
    for character in key:
        code = (31 * code + ord(character)) % 2**32
    return code
