"""Up to 1.0.0-beta7, LocallyConnected2D took its windows row by row. Today it takes them column by column.

It gives the old output again if its image, its lengths and the taps of its kernels are all transposed.
"""

from collections.abc import Iterator

from netconf.diagnostics import Diagnostic, JsonPath, NetconfError
from netconf.keras_preprocessors import PermutePreprocessor
from netconf.layers.local import LocallyConnected2D
from netconf.network import Configuration, Link, MultiLayerConfiguration
from netconf.preprocessors import ComposableInputPreProcessor, Preprocessor

_PAIRS = ("kernel_size", "stride", "padding", "padding_after", "dilation", "input_size")


def order_bound(config: Configuration) -> Iterator[tuple[Link, JsonPath, LocallyConnected2D]]:
    """The layers for which the order matters, each with its link and its path. Old releases ran only square ones."""
    try:
        links = config.links()
    except NetconfError:  # the checks will say what is wrong
        return
    for link in links:
        for path, part in link.node.walk(link.path):
            if isinstance(part, LocallyConnected2D) and part.output_size[0] == part.output_size[1] > 1:
                yield link, path, part


def with_images_transposed(config: Configuration, undo: bool = False) -> Configuration:
    """A copy with each such layer's input and lengths transposed. Its kernels are transposed as they are read.

    `undo` takes the transposing preprocessor away instead, from layers that are all `is_transposed`.
    """
    from netconf.builder.editing import replace_at  # it imports the builder and the checks

    for link, path, layer in order_bound(config):
        swapped = {name: pair[::-1] for name in _PAIRS if (pair := getattr(layer, name))}
        config = replace_at(config, path, layer.replace(**swapped))
        before = _preprocessors(config, link)
        parts = before[:-1] if undo else (*before, _transposer(layer))
        joined = ComposableInputPreProcessor(preprocessors=parts) if parts[1:] else parts[0] if parts else None
        if isinstance(config, MultiLayerConfiguration):
            placed = config.preprocessors | {link.position: joined}
            config = config.replace(preprocessors={index: each for index, each in placed.items() if each})
        else:
            config = replace_at(config, (*link.path[:-2], "preProcessor"), joined)
    return config


def is_transposed(config: Configuration, link: Link, layer: LocallyConnected2D) -> bool:
    return _preprocessors(config, link)[-1:] == (_transposer(layer),)


def transposition_notes(config: Configuration) -> list[Diagnostic]:
    message = "LocallyConnected2D and its image were transposed, since it now takes its windows in another order"
    return [Diagnostic("N303", "note", message, path) for _, path, _ in order_bound(config)]


def _transposer(layer: LocallyConnected2D) -> Preprocessor:
    return PermutePreprocessor(permutation_indices=(2, 1, 3) if layer.data_format == "NHWC" else (1, 3, 2))


def _preprocessors(config: Configuration, link: Link) -> tuple[Preprocessor, ...]:
    if isinstance(config, MultiLayerConfiguration):
        found = config.preprocessors.get(link.position)
    else:
        found = vars(dict(config.walk())[link.path[:-2]])["preprocessor"]
    return found.preprocessors if isinstance(found, ComposableInputPreProcessor) else (found,) if found else ()
