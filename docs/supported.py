"""Writes supported.md from the classes that netconf defines. Run it after adding or changing one."""

import inspect
from pathlib import Path

from netconf.layers import Layer
from netconf.preprocessors import Preprocessor
from netconf.vertices import Vertex

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Supported layers, vertices and preprocessors

netconf reads, writes, runs and trains each of these. Other classes can be [added](custom-layers.md).

*Noise* is what acts in training: `dropout`, `weight_noise` or both. DL4J stores these settings on other layers too, and
ignores them there; a wrapper's are those of the layer inside. `docs/supported.py` makes this page.

| Class | Kind | Short form | Noise | Meaning |
|---|---|---|---|---|
"""


def noise(member):
    return ", ".join(getattr(member, "applied_noise", ())).replace("weight_noise", "weights")


def row(member):
    meaning = " ".join(inspect.cleandoc(member.__doc__ or "").split("\n\n")[0].split()).replace("*", "\\*")
    cells = f"`{member.__name__}`", member.family_name(), f"`{member.short_name()}`", noise(member), meaning
    return f"| {' | '.join(cells)} |\n"


def page():
    members = [
        member
        for family in (Layer, Vertex, Preprocessor)
        for member in sorted(family.members.values(), key=lambda member: member.__name__)
        if member.__module__.startswith("netconf.")
    ]
    return INTRODUCTION + "".join(map(row, members))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
