"""What is known of a run as it begins. It is stored whole, so that a run opens without its custom layers."""

import os
import platform
import re
from importlib import metadata
from typing import Any, Self

import numpy as np
import psutil
from pydantic import BaseModel

from netconf.diff.meaning import meaning
from netconf.formats import NATIVE
from netconf.formats.short_form.condensing import condensed
from netconf.layers import Layer
from netconf.layers.wrappers import innermost
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.plan import Param, Step
from netconf.summary import Row, Summary
from netconf.updaters import RatedUpdater
from netconf_runtime.backend import require_numba
from netconf_runtime.backend.gpu import describe_gpus
from netconf_runtime.data.ports import DISTANCES, Ports
from netconf_runtime.engine.batch import loss_of
from netconf_runtime.network import Network


class ArrayFacts(BaseModel):
    name: str
    shape: tuple[int, ...]
    size: int
    is_weight: bool
    trained: bool
    has_rate: bool
    column: int  # in the samples' `arrays`


class LayerFacts(BaseModel):
    """An input, layer, vertex or preprocessor. Its place in the list is its column in the samples' `signals`."""

    name: str
    label: str
    kind: str
    shape: str
    inputs: tuple[str, ...] = ()
    arrays: tuple[ArrayFacts, ...] = ()
    settings: dict[str, Any] = {}
    prefix: str = ""  # what a path of `--set` begins with, to reach this layer alone
    activation: str | None = None
    is_clipped: bool = False
    wants_scaling: bool = False  # an input of numbers for which the model has no normalizer
    wants_label_scaling: bool = False  # an output of numbers that no normalizer scales; its signal is its labels

    @property
    def weights(self) -> list[ArrayFacts]:
        return [array for array in self.arrays if array.is_weight and array.trained]


class RunDescription(BaseModel):
    configuration: str
    layers: tuple[LayerFacts, ...]
    first_iteration: int
    first_epoch: int
    model: dict[str, str]
    hardware: dict[str, str]
    versions: dict[str, str]
    reading: dict[str, Any] = {}  # how files became examples; empty for arrays, and in early runs

    @classmethod
    def of(cls, net: Network) -> Self:
        summary = Summary.of(net.config)
        weights = [param for param in net.plan.params if param.trained and param.role == "weight"]
        updaters = dict.fromkeys(type(param.updater).__name__ for param in weights)
        scalings = (*net.normalizer.features, *net.normalizer.labels) if net.normalizer else ()
        return cls(
            configuration=net.config.to_json(NATIVE),
            layers=_layers(net, {row.name: row for row in summary.rows}),
            first_iteration=net.iteration,
            first_epoch=net.epoch,
            model={
                "Network": "ComputationGraph" if summary.is_graph else "MultiLayerNetwork",
                "Layers": str(sum(isinstance(step.node, Layer) for step in net.plan.steps)),
                "Parameters": f"{summary.parameters:,}",
                "Updater": ", ".join(updaters),
                "Normalizer": ", ".join(dict.fromkeys(each.kind for each in scalings if each)) or "none",
                "Truncated BPTT": f"{net.plan.tbptt} steps" if net.plan.tbptt else "",
            },
            hardware=_hardware(net),
            versions=_versions(net),
            reading=_reading(net),
        )


def activation_of(step: Step) -> object:
    return getattr(innermost(step.node), "activation", None) if isinstance(step.node, Layer) else None


def _layers(net: Network, rows: dict[str, Row]) -> tuple[LayerFacts, ...]:
    plan, ports = net.plan, Ports.of(net.plan)
    regressions = [port for port in ports.outputs if isinstance(loss_of(plan.step(port.name)), DISTANCES)]
    unscaled = {port.name for port in regressions if not (port.is_unbounded and net.normalizer)}
    columns = {(param.step, param.name): column for column, param in enumerate(plan.params)}
    inputs = [
        LayerFacts(
            name=source.name,
            label=f"input `{source.name}`" if len(plan.inputs) > 1 else "the input",
            kind="Input",
            shape=rows[source.name].shape,
            wants_scaling=not port.indices and net.normalizer is None,
        )
        for source, port in zip(plan.inputs, ports.inputs, strict=True)
    ]
    steps = [
        LayerFacts(
            name=step.name,
            label=step.label,
            kind=rows[step.name].kind,
            shape=rows[step.name].shape,
            inputs=step.inputs,
            arrays=tuple(_array(param, columns[step.name, param.name]) for param in step.params),
            settings=meaning(step.node),
            prefix=_prefix(net.config, step),
            activation=type(activation).__name__ if (activation := activation_of(step)) else None,
            is_clipped=step.gradient_normalization != "None",
            wants_label_scaling=step.name in unscaled,
        )
        for step in plan.steps
    ]
    return (*inputs, *steps)


def _array(param: Param, column: int) -> ArrayFacts:
    return ArrayFacts(
        name=param.name,
        shape=param.shape,
        size=param.size,
        is_weight=param.role == "weight",
        trained=param.trained,
        has_rate=isinstance(param.updater, RatedUpdater),
        column=column,
    )


def _prefix(config: Configuration, step: Step) -> str:
    """The start of a `--set` path to this layer. It counts from the end where another layer is named as its index."""
    key = step.path[1]
    if isinstance(config, MultiLayerConfiguration):
        names, place = [getattr(layer, "name", None) for layer in config.layers], int(key)
    elif re.search(r"[.=*\[\]]", str(key)):
        names = list(getattr(config, "vertices", ()))
        place = names.index(key)
    else:
        return f"layers.{key}."
    is_taken = str(place) in names and names.index(str(place)) != place
    return f"layers.{place - len(names) if is_taken else place}."


def _reading(net: Network) -> dict[str, Any]:
    if not (layout := net.metadata.layout):
        return {}
    columns = {"label": net.metadata.labels, "features": net.metadata.features}
    options = {name: getattr(layout, name) for name in ("window", "order_by", "sequence_id", "per_sequence")}
    options |= {name: getattr(layout, name) for name in ("ahead", "seasons", "known_ahead") if layout.ahead}
    recipe = condensed(net.config.recipe).get("data", {}) if net.config.recipe else {}
    options["columns"] = recipe.get("columns", {})
    return options | {role: ", ".join(column.name for column in each) for role, each in columns.items()}


def _hardware(net: Network) -> dict[str, str]:
    gpus = {"GPU": "; ".join(describe_gpus())} if net.backend.name == "cupy" else {}
    return {
        "Processor": platform.machine() if net.backend.name == "reference" else require_numba().describe_cpu(),
        "Cores": str(os.cpu_count()),
        "Memory": f"{psutil.virtual_memory().total / 1e9:.1f} GB",
        **gpus,
        "Back end": f"{net.backend.name}, {net.dtype}",
        "System": f"{platform.system()} {platform.release()}, {platform.machine()}",
    }


def _versions(net: Network) -> dict[str, str]:
    return {
        "netconf": metadata.version("netconf-dl4j"),
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        **({} if net.backend.name == "reference" else {"numba": metadata.version("numba")}),
        **({"CuPy": getattr(net.backend.xp, "__version__", "")} if net.backend.name == "cupy" else {}),
    }
