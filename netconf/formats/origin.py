"""Where a configuration came from, and the places in that text of the problems found in it."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from types import ModuleType

from netconf.diagnostics import Diagnostic, JsonPath, Location
from netconf.diagnostics.spelling import loose
from netconf.formats import json_text
from netconf.formats.history import first_to_write
from netconf.formats.releases import Release, follows_beta7, target_release
from netconf.formats.source import Source, Spot
from netconf.formats.tree import JsonObject
from netconf.keras_preprocessors import PACKAGE
from netconf.layers.base import Layer
from netconf.network import Configuration

# The keys under which older files, and people, write what M2.1 has under the first.
_OTHER_KEYS = {
    "activationFn": ("activationFunction", "activation"),
    "biasUpdater": ("biasLearningRate",),
    "idropout": ("dropOut",),
    "inputPreProcessors": ("preprocessors",),
    "iupdater": ("updater",),
    "layerName": ("name",),
    "lossFn": ("lossFunction", "loss"),
    "regularization": ("l2", "l1"),
    "regularizationBias": ("l2Bias", "l1Bias"),
    "weightInitFn": ("weightInit",),
    "weightInitFnRecurrent": ("weightInitRecurrent",),
}


def parser_of(source: Source) -> ModuleType:
    if source.syntax == "json":
        return json_text
    from netconf.formats import yaml_text  # PyYAML is slow to import

    return yaml_text


@dataclass(frozen=True)
class Origin:
    source: Source
    release: Release = Release.M2_1
    # What was changed on the way to today's format, and warnings about it.
    remarks: tuple[Diagnostic, ...] = ()
    # As they were read, which tells an edited configuration from its file.
    layers: tuple[Layer, ...] = field(default=(), repr=False)
    # Where reading added layers to a chain: the index in the file of each layer.
    file_indices: tuple[int, ...] = ()

    @functools.cached_property
    def precedes_m1(self) -> bool | None:
        """Whether 1.0.0-beta7 or an earlier release wrote the file. None where nothing shows it."""
        if self.release < Release.BETA7:
            return True
        if written_for := self.source.own_entry.get("written_for"):
            return target_release(str(written_for)) < Release.M1
        written = JsonObject(parser_of(self.source).parse(self.source).data)
        is_later = follows_beta7([node.fields for node in written.outermost_first()])
        return None if is_later is None else not is_later

    @functools.cached_property
    def earliest(self) -> Release:
        """The oldest release that can have written the file."""
        if self.release.first_alike is self.release < Release.BETA7:
            return self.release
        nodes = list(JsonObject(parser_of(self.source).parse(self.source).data).outermost_first())
        has_moved_class = any(str(node.fields.get("@class")).startswith(PACKAGE) for node in nodes)
        shown = Release.M2 if has_moved_class else Release.M1 if self.precedes_m1 is False else self.release.first_alike
        return max((shown, *(first_to_write(node) for node in nodes if node.schema)))

    def locate(self, diagnostic: Diagnostic, at_key: bool = False) -> Diagnostic:
        """The diagnostic with the place of the value that its path leads to, or of the nearest that encloses it."""
        if diagnostic.location:
            return diagnostic
        if not diagnostic.path:
            return replace(diagnostic, location=Location(self.source.name))
        spot = self._follow(diagnostic.path)
        offset = spot.key if at_key or spot.path in self._children else spot.value
        return replace(diagnostic, location=self.source.location(offset))

    def _follow(self, path: JsonPath) -> Spot:
        if path[0] in ("confs", "inputPreProcessors") and path[1:]:
            in_file = {str(index): place for index, place in enumerate(self.file_indices)}
            path = (path[0], in_file.get(str(path[1]), path[1]), *path[2:])
        spot = Spot((), 0, 0)
        for key in path:
            # Old updaters have their settings beside them, and not inside.
            beside = self._child(spot.path[:-1], key) if spot.path[-1:] == ("updater",) else None
            found = self._child(spot.path, key) or beside
            if found is None:
                break
            spot = found
        return spot

    def _child(self, path: JsonPath, key: str | int) -> Spot | None:
        children = self._children.get(path, {})
        if str(key) in children:
            return children[str(key)]
        spellings = {loose(name): spot for name, spot in children.items()}
        for name in (str(key), *_OTHER_KEYS.get(str(key), ())):
            if loose(name) in spellings:
                return spellings[loose(name)]
        if len(children) == 1:  # a class's name, wrapped round its fields
            (wrapper,) = children.values()
            return self._child(wrapper.path, key)
        return None

    @functools.cached_property
    def _children(self) -> dict[JsonPath, dict[str, Spot]]:
        children: dict[JsonPath, dict[str, Spot]] = {}
        for spot in parser_of(self.source).spots(self.source):
            if spot.path:
                children.setdefault(spot.path[:-1], {})[str(spot.path[-1])] = spot
        return children


def origin_of(config: Configuration) -> Origin | None:
    return config.origin if isinstance(config.origin, Origin) else None


def source_release(config: Configuration) -> Release:
    """The release that wrote the configuration's file; M2.1 if it has none."""
    origin = origin_of(config)
    return origin.release if origin else Release.M2_1


def changes(config: Configuration) -> list[Diagnostic]:
    """What reading changed to bring the configuration to today's format: notes, and warnings where meaning moved."""
    origin = origin_of(config)
    return list(origin.remarks) if origin else []


def locate(config: Configuration, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The diagnostics with their places in the file that the configuration was read from."""
    origin = origin_of(config)
    return [origin.locate(diagnostic) if origin else diagnostic for diagnostic in diagnostics]
