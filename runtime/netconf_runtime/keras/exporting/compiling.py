"""The arguments of `compile`, with which training goes on in Keras."""

from collections.abc import Collection
from typing import Any

from netconf import losses
from netconf.layers import Layer
from netconf.layers.output import Scored
from netconf.layers.wrappers import innermost
from netconf.plan import Step
from netconf.regularization import WeightDecay
from netconf.shapes import product
from netconf_runtime.keras.correspondence.training import CLIPPING, SUMMED, keras_loss, keras_optimizer
from netconf_runtime.keras.exporting.sketch import Sketch
from netconf_runtime.keras.model import Config, serialized


def compile_config(sketch: Sketch, raw_labels: Collection[str]) -> Config | None:
    """`raw_labels` names the outputs on which the model undoes a normalizer."""
    plan = sketch.plan
    optimizer = _optimizer(sketch)
    scored = [_loss(sketch, plan.step(name), name in raw_labels) for name in plan.outputs]
    if optimizer is None or None in scored:
        sketch.trains_differently(
            "Keras has no optimizer or no loss like the network's; call `compile` before training"
        )
        return None
    functions, weights = zip(*filter(None, scored), strict=True)
    if len(functions) == 1:
        return {"optimizer": optimizer, "loss": functions[0], "loss_weights": None if weights[0] == 1 else weights[0]}
    return {"optimizer": optimizer, "loss": functions, "loss_weights": weights}


def _optimizer(sketch: Sketch) -> Config | None:
    plan = sketch.plan
    params = [param for param in plan.params if param.trained and param.role != "statistic"]
    found = params and keras_optimizer(params[0].updater, *sketch.time, sketch.trains_differently)
    if not found:
        return None
    name, config = found
    if any(param.updater != params[0].updater for param in params):
        sketch.trains_differently("Keras has one optimizer for all layers, and takes that of the first")
    if plan.tbptt or plan.optimization_algorithm != "STOCHASTIC_GRADIENT_DESCENT" or not plan.mini_batch:
        sketch.trains_differently("Keras descends the mean gradient of whole examples, with no windows or line search")
    if name == "Adagrad":
        config["initial_accumulator_value"] = config["epsilon"]
    decays = [each for param in params for each in param.regularization if isinstance(each, WeightDecay)]
    if decays:
        config["weight_decay"] = decays[0].value_at(*sketch.time) if decays[0].apply_lr else None
        if len(decays) != len(params) or len(set(decays)) > 1 or not decays[0].apply_lr:
            sketch.trains_differently("Keras's weight decay is one share of the rate, for all weights and biases")
    return serialized("keras.optimizers", name, config | _clipping(sketch, plan.step(params[0].step)))


def _clipping(sketch: Sketch, step: Step) -> dict[str, Any]:
    kind = step.gradient_normalization
    kinds = {each.gradient_normalization for each in sketch.plan.steps if any(p.trained for p in each.params)}
    if len(kinds) > 1 or kind not in ("None", CLIPPING["clipnorm"], CLIPPING["clipvalue"]):
        sketch.trains_differently(f"Keras cannot treat each layer's gradient by {' and '.join(sorted(kinds))}")
    return {key: step.gradient_normalization_threshold for key, ours in CLIPPING.items() if ours == kind}


def _loss(sketch: Sketch, step: Step, has_raw_labels: bool) -> tuple[Config, float] | None:
    """The loss, and the weight that makes Keras's mean into DL4J's sum over each example."""
    layer = innermost(step.node) if isinstance(step.node, Layer) else None
    if not isinstance(layer, Scored) or (name := keras_loss(layer.loss)) is None:
        return None
    loss, kind = layer.loss, step.output_type
    weight = float((kind.features or 1) if isinstance(loss, SUMMED) else 1) * (product(kind.extent) or 1)
    if None in kind.extent:
        sketch.trains_differently(
            f"Keras takes the mean of the loss of `{step.name}` over steps or pixels, not the sum"
        )
    if isinstance(loss, losses.WeightedLoss) and loss.weights:
        weight *= sum(loss.weights.data) / len(loss.weights.data)
        if len(set(loss.weights.data)) > 1:
            sketch.trains_differently(f"the outputs of `{step.name}` all get the same weight in its loss")
    if has_raw_labels:
        sketch.trains_differently(f"the loss of `{step.name}` is on raw labels; export without the normalizer to train")
    return serialized("keras.losses", name, {}), round(weight, 9)
