"""Reading the networks in a file of Java source."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from netconf.builder.assembly import MERGE
from netconf.diagnostics import Diagnostic, Location, error, option, override, wording
from netconf.diagnostics.spelling import loose
from netconf.formats.binding import MAX_REPORTED
from netconf.formats.java import api
from netconf.formats.java.interpreter import Found, Interpreter
from netconf.formats.java.networks import Translation
from netconf.formats.java.objects import Draft
from netconf.formats.java.project import Project, stated_release
from netconf.formats.java.search import networks_in
from netconf.formats.java.sizes import lengths_of, open_sizes
from netconf.formats.java.syntax import Node, parse
from netconf.formats.java.values import Call, Made, Unknown, parts
from netconf.formats.java.wiring import Network
from netconf.formats.origin import Origin
from netconf.formats.releases import Release
from netconf.formats.source import LANGUAGES, Choices, Source
from netconf.formats.upgrade.pooling import pad_with_zeros
from netconf.network import Configuration

Result = tuple[Configuration | None, list[Diagnostic]]


class Program:
    """A file of source, with the networks that it builds."""

    def __init__(self, source: Source, choices: Choices, has_files: bool) -> None:
        if (language := LANGUAGES[PurePath(source.name).suffix.lower()]) != "Java":
            remedy = "have the program write `conf.toJson()` to a file, and name that"
            raise error("N121", f"netconf reads no {language}", help=remedy, location=Location(source.name))
        self.source, self.choices = source, choices
        self._root, self._project = parse(source), Project(has_files)
        self._stated = stated_release(Path(source.name)) if has_files else None
        self.networks, self._used = self._search(choices.define)

    def _search(self, define: Mapping[str, object]) -> tuple[list[Found], set[str]]:
        values = {"".join(name.split()): _expression(name, value) for name, value in define.items()}
        interpreter = Interpreter(self._root, self._project, values)
        try:
            return networks_in(self._root, interpreter), interpreter.memory.used
        except RecursionError:
            remedy = "put parts of long expressions into variables"
            raise error(
                "N107", "the source is nested too deeply", help=remedy, location=Location(self.source.name)
            ) from None

    def chosen(self) -> Result:
        """The only network, or the one that was asked for."""
        wanted, place = self.choices.network, Location(self.source.name)
        if not self.networks:
            remedy = "name the file with the calls from `new NeuralNetConfiguration.Builder()` over `list()` or "
            remedy += "`graphBuilder()` to `build()`"
            raise error("N121", "the source builds no network", help=remedy, location=place)
        numbered = list(enumerate(self.networks, 1))
        fitting = [number for number, each in numbered if wanted is None or str(wanted) in (str(number), *each.names)]
        if len(fitting) != 1:
            notes = [
                f"{number}: {each.name}, line {each.node.location.line}" for number, each in numbered[:MAX_REPORTED]
            ]
            message = f"the source builds {len(fitting)} networks" if fitting else f"there is no network `{wanted}`"
            remedy = f"choose one by its number or name, as in {option('network', 1)}"
            raise error("N122", message, help=remedy, notes=notes, location=place)
        config, problems = self.read(fitting[0] - 1)
        for name in self.choices.define:
            if "".join(name.split()) not in self._used:
                remedy = f"check the name; to change a value that the source states, use {override('PATH=VALUE')}"
                problems.append(
                    Diagnostic(
                        "N123", "warning", f"`{name}` is defined, but is no unknown value", help=remedy, location=place
                    )
                )
        return config, problems

    def read(self, index: int) -> Result:
        found, known = self._sized(index)
        needs = {
            name: node
            for each in parts(_whole(found.made))
            if isinstance(each, Unknown) and id(each) not in known
            for name, node in (each.needs or {"": found.node}).items()
        }
        asked = [_ask(needs, found.node)] if needs else []
        network = Network(found.made)
        release, remark = self._release(found)
        translation = Translation(release, known)
        config = translation.configuration(network)
        problems = [*asked, *dict.fromkeys(translation.problems)][:MAX_REPORTED]
        if config is None or any(each.severity == "error" for each in problems):
            return None, problems
        origin = JavaOrigin(self.source, release, drafts=translation.drafts)
        notes: Sequence[Diagnostic] = ()
        indices: tuple[int, ...] = ()
        if release <= Release.V0_9:
            config, notes, indices = pad_with_zeros(config)
        remarks = (remark, *problems, *map(origin.locate, notes))
        return config.with_origin(replace(origin, remarks=remarks, file_indices=indices)), problems

    def _sized(self, index: int) -> tuple[Found, dict[int, int]]:
        """The network with the sizes that the data gives. One with a name is defined, and so holds in all its uses."""
        found = self.networks[index]
        if not self.choices.sizes or not any(open_sizes(Network(found.made))):
            return found, {}
        lengths = lengths_of(*self.choices.sizes())

        def settled(made: Made) -> list[tuple[Unknown, int]]:
            return [(value, length) for value, name in open_sizes(Network(made)) if (length := lengths.get(name))]

        define = {value.name: length for value, length in settled(found.made) if value.name}
        again, _ = self._search({**define, **self.choices.define})
        found = again[index] if len(again) == len(self.networks) else found
        return found, {id(value): length for value, length in settled(found.made)}

    def _release(self, found: Found) -> tuple[Release, Diagnostic]:
        """That of the build file, or else the latest that has all the calls."""
        if self._stated:
            release, reason = self._stated[0], f"{self._stated[1].name} names it"
        else:
            lasts = (
                _last_release(each, call)
                for each in parts(_whole(found.made))
                if isinstance(each, Made)
                for call in each.calls
            )
            release, reason = min(lasts), "it is the latest that has these calls, and no build file names one"
        message = f"the defaults are those of DL4J {release.label}, since {reason}"
        return release, Diagnostic("N303", "note", message, location=found.node.location)


def _whole(made: Made) -> tuple[Any, ...]:
    """A network's builder together with that of its settings."""
    return made, Network(made).settings


def _last_release(made: Made, call: Call) -> Release:
    first = call.args[0] if call.args else None
    is_builder = made.calls[-1].name == "build" and made.kind.endswith(("Layer", "LSTM", "Encoder", "Normalization"))
    if call.name == "list" and isinstance(first, int):
        return Release.V0_5
    if made.kind == api.SETTINGS or is_builder:
        is_old = call.name in (*api.OLD_LAYER_CALLS, *api.OLD_NETWORK_CALLS) and not isinstance(first, tuple)
        if is_old or (call.name == "activation" and type(first) is str and made.kind != "ActivationLayer"):
            return Release.V0_9
    if call.name in ("backprop", "pretrain") or first == "DISTRIBUTION":
        return Release.BETA3
    return Release.V0_9 if call.name == "cnnInputSize" else Release.M2_1


def _expression(name: str, value: object) -> Node:
    """A defined value, parsed. A string is Java already."""
    text = value if isinstance(value, str) else json.dumps(value)
    text = text.replace("[", "{").replace("]", "}") if text.startswith("[") else text
    try:
        (declaration,) = parse(Source(name, f"var value = {text};")).children
        (declarator,) = declaration.all("declarator")
    except ValueError:
        remedy = 'write it as in Java: 10, 0.01, true, "text", {64, 32}, Activation.RELU or new Adam(0.01)'
        raise error("N123", f"the value for `{name}` cannot be read", help=remedy) from None
    return declarator["value"]


def _ask(needs: dict[str, Node], built: Node) -> Diagnostic:
    if not (named := {name: node for name, node in needs.items() if name}):
        remedy = "make the builder's calls in plain statements and loops, and not in lambdas or handlers"
        return built.diagnostic("N126", "the calls that build this network cannot be followed", remedy)
    names = list(named)[:MAX_REPORTED]
    remedy = wording(
        python=f"give {'them' if names[1:] else 'it'} as `define={{{', '.join(f'{name!r}: ...' for name in names)}}}`",
        command=f"add {' '.join(option('define', name + '=VALUE') for name in names)}",
    )
    message = (
        f"the network depends on {f'{len(named)} values' if names[1:] else 'a value'} that the source does not state"
    )
    notes = tuple(f"`{name}`, at {named[name].location}" for name in names)
    return replace(named[names[0]].diagnostic("N123", message, remedy), notes=notes)


@dataclass(frozen=True, kw_only=True)
class JavaOrigin(Origin):
    drafts: dict[str | None, Draft] = field(repr=False)

    @property
    def precedes_m1(self) -> bool:
        return self.release < Release.M1

    @property
    def earliest(self) -> Release:
        return self.release

    def locate(self, diagnostic: Diagnostic, at_key: bool = False) -> Diagnostic:
        """At the call that set the field, on the layer or else on the network; failing that, at the layer."""
        if diagnostic.location:
            return diagnostic
        top, key, *rest = (*map(str, diagnostic.path), "", "")
        if key.isdigit() and top in ("confs", "inputPreProcessors") and int(key) < len(self.file_indices):
            key = str(self.file_indices[int(key)])
        layer = (self.drafts.get(key) or self.drafts.get(key.removesuffix(MERGE))) if top != "networkOutputs" else None
        drafts = [layer, self.drafts[None]] if layer else [self.drafts[None]]
        wanted = [{"vertexInputs": "inputs", "inputPreProcessors": "preprocessor"}.get(top, top), *rest]
        places = (
            node
            for draft in drafts
            for name in reversed(wanted)
            for field, node in draft.places.items()
            if loose(name) in (loose(field), loose(_key_of(draft, field)))
        )
        return replace(diagnostic, path=(), location=next(places, drafts[0].node).location)


def _key_of(draft: Draft, name: str) -> str:
    return str(draft.schema.key_of(name)) if name in draft.schema.__pydantic_fields__ else name
