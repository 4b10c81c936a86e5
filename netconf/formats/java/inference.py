"""Inferring sizes and preprocessors as a release's builder does, with netconf's builder."""

import itertools
from dataclasses import replace
from typing import Any

from netconf import layers
from netconf.builder import renamed
from netconf.builder.assembly import Assembly, Entry
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.formats.java.objects import Objects
from netconf.formats.java.values import ON_LAYER
from netconf.formats.java.wiring import Network
from netconf.formats.releases import Release
from netconf.layers.base import Layer
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf.layers.wrappers import Wrapper
from netconf.network import Configuration
from netconf.shapes import FeedForward, InputType, Recurrent


def assembled(
    network: Network, settings: Settings, entries: dict[Any, Entry], types: list[InputType], objects: Objects
) -> Configuration:
    """Without input types, DL4J infers nothing, unless a chain's first layer shows what it takes."""
    shown = _shown_input(entries[0]) if network.is_chain and not types else None
    known = [shown] if shown else types
    is_recent = objects.release >= Release.M1
    if known and is_recent and network.arguments("overrideNinUponBuild")[-1:] != [(False,)]:
        entries |= {key: replace(each, node=_unsized(each.node)) for key, each in entries.items() if types or key}
    entries = {key: _with_quirks(key, entries, network, known, objects) for key in entries}
    assembly = Assembly(settings, infers=bool(known))
    if network.is_chain:
        return assembly.chain(list(entries.values()), types[0] if types else None)
    entries = {name: replace(each, node=renamed(each.node, name)) for name, each in entries.items()}
    return assemble_graph(assembly, dict(itertools.zip_longest(network.inputs, types)), entries, network.outputs)


def _shown_input(first: Entry) -> InputType | None:
    kinds = BaseRecurrentLayer | layers.DenseLayer | layers.EmbeddingLayer | layers.OutputLayer
    shows = isinstance(first.node, kinds) and first.preprocessor == "auto" and first.node.n_in > 0
    return first.node.required_input(None) if shows and isinstance(first.node, Layer) else None


def _unsized(node: Any) -> Any:
    """The layer without the sizes that DL4J replaces from 1.0.0-M1 on."""
    if not isinstance(node, Layer):
        return node
    has_both = isinstance(node, layers.DepthwiseConvolution2D | layers.BatchNormalization)
    fields = {name: getattr(node, name) for name in node.model_fields_set - {"n_in", "n_out" if has_both else "n_in"}}
    return node.model_validate(fields | {name: _unsized(inner) for name, inner in node.inner_layers().items()})


def _with_quirks(
    key: Any, entries: dict[Any, Entry], network: Network, types: list[InputType], objects: Objects
) -> Entry:
    entry, place, is_recent = entries[key], network.entries[key].node, objects.release >= Release.M1
    node = entry.node
    sources = [
        entries[name].node for name in ([key - 1] if network.is_chain else entry.inputs or ()) if name in entries
    ]
    match (sources[0] if len(sources) == 1 else None), node:
        case _, Wrapper() if network.is_chain and not isinstance(node, layers.LastTimeStep):  # its place names it all
            node = renamed(node, vars(node)["name"] or f"layer{key}")
        case _, layers.SeparableConvolution2D() if not types and "data_format" not in node.model_fields_set:
            node = node.replace(data_format=None)
        case _, layers.LocallyConnected1D() if types and not any(getattr(each, "length", 1) for each in types):
            objects.fail("N128", place, "the layer needs the length of the sequences", "give it in the input type")
        case layers.Convolution1DLayer(), layers.DenseLayer() if is_recent and network.is_chain and types:
            if isinstance(types[0], Recurrent):
                node = node.replace(n_in=types[0].length or -1, time_distributed_format=None)
            if node is not entry.node and not any(index == key for index, _ in network.arguments(ON_LAYER)):
                message = "after a Convolution1DLayer, DL4J takes the length of the sequences for this layer's `nIn`"
                objects.warn(place, message, "put a pooling layer between them")
        case layers.GlobalPoolingLayer(), Layer() if not is_recent and entry.preprocessor == "auto":
            if getattr(node, "takes", None) is FeedForward:  # only later releases add an idle preprocessor
                return replace(entry, preprocessor=None)
    return replace(entry, node=node)
