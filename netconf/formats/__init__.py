"""Configurations as files: JSON, YAML, Java source and model zips, and the steps between DL4J's releases."""

from netconf.formats.origin import Origin, changes, locate, source_release
from netconf.formats.reading import load, loads
from netconf.formats.releases import NATIVE, Release, target_release
from netconf.formats.short_form import dumps_short
from netconf.formats.source import is_model
from netconf.formats.writing import convert, dumps, save

__all__ = [
    "NATIVE",
    "Origin",
    "Release",
    "changes",
    "convert",
    "dumps",
    "dumps_short",
    "is_model",
    "load",
    "loads",
    "locate",
    "save",
    "source_release",
    "target_release",
]
