"""Configurations as files: JSON, YAML and model zips, and the steps between DL4J's releases."""

from netconf.formats.order import UpdateOrder, update_order
from netconf.formats.origin import Origin, changes, locate, source_release
from netconf.formats.reading import load, loads
from netconf.formats.releases import NATIVE, Release, target_release
from netconf.formats.short import dumps_short
from netconf.formats.source import is_model
from netconf.formats.writing import convert, dumps, save

__all__ = [
    "NATIVE",
    "Origin",
    "Release",
    "UpdateOrder",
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
    "update_order",
]
