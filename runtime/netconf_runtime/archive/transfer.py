"""Transfer learning: a network for a new task that keeps what another has learned."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from netconf.builder.editing import find_layer, with_input_size
from netconf.builder.transfer import frozen_through, head_of, with_head, with_outputs
from netconf.checks import require_runnable
from netconf.diagnostics import Diagnostic, error
from netconf.files import StrPath
from netconf.layers import Layer
from netconf.layers.embedding import BaseEmbedding
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.plan import Plan, Step
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.archive.model import Archive, Vector
from netconf_runtime.archive.recipes import changes_features, changes_labels, for_new_labels
from netconf_runtime.archive.word_vectors import WORDS, read_word_vectors
from netconf_runtime.layers.parameters import arithmetic_type, draw_into, view
from netconf_runtime.layers.random import Generator


def transfer(
    source: Archive,
    config: Configuration | None,
    freeze: int | str | None,
    outputs: int | None,
    head: Layer | Sequence[Layer] | None,
    vectors: StrPath | None = None,
) -> Archive:
    """See `Network.transfer`."""
    config = (config or source.config).replace(iteration_count=0, epoch_count=0)
    old, normalizer, metadata = Plan.of(source.config), source.normalizer, source.metadata
    has_other_columns = changes_features(metadata, source.config, config)
    if config.recipe and config.recipe.data and metadata.features and not has_other_columns:
        config = _with_input_of(old, config)
    renewed: set[str] = set()
    if isinstance(freeze, int):  # it counts the layers as they are before the head changes
        freeze = find_layer(config, freeze).name
    if head is not None:
        head = [head] if isinstance(head, Layer) else head
        config = with_head(config, head)
        renewed = _last_layers(config, len(head))
    if outputs is not None:
        config = with_outputs(config, outputs)
        renewed.add(head_of(config).name)
    if pretrained := vectors and read_word_vectors(vectors):
        config, embedding = _with_embedding(config, *pretrained.vectors.shape)
    if freeze is not None:
        config = frozen_through(config, freeze)
    require_runnable(config, training=False)
    new = Plan.of(config)
    random = Generator.seeded(new.seed)
    params = np.empty(new.size, arithmetic_type(new))
    fresh = _copy_parameters(source, old, new, params, renewed)
    draw_into(params, new, random, skipped={step.name for step in new.steps} - {step.name for step in fresh})
    if has_other_columns or [each.type.features for each in new.inputs] != [each.type.features for each in old.inputs]:
        normalizer, metadata = None, Metadata(release=metadata.release)
    if metadata.picture and config.input_types not in (None, source.config.input_types):
        metadata = replace(metadata, picture=metadata.picture.replace(size=None))  # the new input's size holds
    if renewed or _output_types(old) != _output_types(new) or changes_labels(metadata, source.config, config):
        config = for_new_labels(config, source.config, source.metadata.labels)
        normalizer, metadata = normalizer and replace(normalizer, labels=()), replace(metadata, labels=())
    if pretrained:
        view(params, new.step(embedding).params[0])[...] = pretrained.vectors
        fresh = [step for step in fresh if step.name != embedding]
        words = "".join(f"{word}\n" for word in pretrained.words).encode()
        metadata = replace(metadata, other_entries=metadata.other_entries | {WORDS: words})
    message = f"new weights were drawn for {', '.join(step.label for step in fresh)}"
    notes: tuple[Diagnostic, ...] = (Diagnostic("N444", "note", message),) if fresh else ()
    if has_other_columns:
        notes += (Diagnostic("N444", "note", "the recipe has other columns than the model, so they are fitted anew"),)
    return Archive(config, params, None, normalizer, replace(metadata, progress=None, random_state=random.state), notes)


def _with_input_of(plan: Plan, config: Configuration) -> Configuration:
    """A recipe leaves the size of its one input to the pipeline, and the model's is fitted already."""
    size = plan.inputs[0].type.features
    return with_input_size(config, size) if size and len(plan.inputs) == len(config.input_names) == 1 else config


def _with_embedding(config: Configuration, words: int, width: int) -> tuple[Configuration, str]:
    """With its one embedding layer in this size, and that layer's name."""
    found = [(link, part) for link in config.links() for _, part in link.node.walk() if isinstance(part, BaseEmbedding)]
    if len(found) != 1:
        message = f"word vectors go into a network's one embedding layer, and this has {len(found)}"
        raise error("N612", message, help="start the network with an `embedding_sequence` layer")
    ((link, layer),) = found
    if (layer.n_in, layer.n_out) != (words, width):
        which = link.position if isinstance(config, MultiLayerConfiguration) else link.name
        config = config.with_layer(which, n_in=words, n_out=width)
    return config, link.name


def _output_types(plan: Plan) -> list[object]:
    return [plan.step(name).output_type for name in plan.outputs]


def _last_layers(config: Configuration, count: int) -> set[str]:
    links = {link.name: link for link in config.links()}
    names, name = set[str](), config.output_names[0]
    while len(names) < count:
        names |= {name} if isinstance(links[name].node, Layer) else set()
        name = links[name].inputs[0]
    return names


def _copy_parameters(source: Archive, old: Plan, new: Plan, params: Vector, renewed: Collection[str]) -> list[Step]:
    """Copy into `params` each layer that has the same place and shapes in both plans. Gives the other layers."""
    is_chain = isinstance(source.config, MultiLayerConfiguration)

    def identity(step: Step) -> object:
        return step.position if is_chain else step.name, tuple((p.name, p.shape, p.order) for p in step.params)

    stored = {identity(step): step for step in old.steps}
    fresh = []
    for step in new.steps:
        if identity(step) in stored and step.name not in renewed:
            params[step.slice] = source.params[stored[identity(step)].slice]
        elif step.params:
            fresh.append(step)
    return fresh
