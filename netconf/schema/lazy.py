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
        if name == "__all__":
            defined = (each for path in paths for each in vars(importlib.import_module(path)).values())
            return sorted({each.__name__ for each in defined if isinstance(each, type) and issubclass(each, family)})
        if name[0].isupper():  # classes alone are looked for: `from package import module` asks here first
            for path in paths:
                if found := vars(importlib.import_module(path)).get(name):
                    return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
