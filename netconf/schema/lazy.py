"""Packages whose classes are defined on first use, which keeps `netconf validate` quick to start."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from netconf.schema.tagged import Tagged


def lazy_family(
    family: type[Tagged], package: str, modules: Sequence[str], *other_prefixes: str
) -> Callable[[str], Any]:
    """Tells the family where its members are, the commonest first, and returns the package's `__getattr__`."""
    paths = [f"{package}.{module}" for module in modules]
    family.members.modules += paths
    family.members.packages = (family.java_prefix, *other_prefixes)

    def find(name: str) -> Any:
        # Classes alone are looked for: `from package import module` asks here first.
        for path in paths if name[0].isupper() else ():
            if found := vars(importlib.import_module(path)).get(name):
                return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
