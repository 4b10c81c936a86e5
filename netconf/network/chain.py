"""MultiLayerConfiguration: a chain of layers."""

from collections.abc import Iterator
from typing import Any

from netconf.layers.base import Layer
from netconf.layers.configuration import LayerConfiguration, NeuralNetConfiguration
from netconf.network.base import Configuration
from netconf.network.links import Link, preprocessor_name
from netconf.preprocessors import Preprocessor
from netconf.schema import setting


class MultiLayerConfiguration(Configuration):
    """Layers in a chain, each perhaps behind a preprocessor."""

    confs: tuple[LayerConfiguration, ...] = setting(..., "The layers, in order.")
    preprocessors: dict[int, Preprocessor] = setting(
        {}, "Preprocessors, by the index of the layer that each comes before.", "inputPreProcessors"
    )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(conf.layer for conf in self.confs)

    @property
    def settings(self) -> NeuralNetConfiguration:
        return self.confs[0] if self.confs else NeuralNetConfiguration()

    def _with_each_conf(self, **changes: Any) -> dict[str, Any]:
        return {"confs": [conf.replace(**changes) for conf in self.confs]}

    @property
    def input_names(self) -> tuple[str, ...]:
        return ("input",)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self._layer_names()[-1:])

    def _layer_names(self) -> list[str]:
        """The layers' own names where those tell them apart, and else DL4J's default names."""
        numbered = [f"layer{index}" for index in range(len(self.confs))]
        names = [getattr(layer, "name", None) or name for layer, name in zip(self.layers, numbered, strict=True)]
        taken = {*self.input_names, *names, *map(preprocessor_name, names)}
        return names if len(taken) == 2 * len(names) + 1 else numbered

    def links(self) -> list[Link]:
        return list(self._links())

    def _links(self) -> Iterator[Link]:
        (source,) = self.input_names
        for index, (name, layer) in enumerate(zip(self._layer_names(), self.layers, strict=True)):
            label = f"layer {index}" if name == f"layer{index}" else f"layer {index} (`{name}`)"
            if preprocessor := self.preprocessors.get(index):
                path = ("inputPreProcessors", str(index))
                yield Link(
                    preprocessor_name(name), f"the preprocessor of {label}", path, preprocessor, (source,), index
                )
                source = preprocessor_name(name)
            yield Link(name, label, ("confs", index, "layer"), layer, (source,), index)
            source = name
