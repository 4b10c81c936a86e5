"""A layer together with the settings of its network, which DL4J repeats for each layer."""

from typing import Any, Literal

from netconf.layers.base import Layer
from netconf.schema import Schema, setting

DataType = Literal["FLOAT", "DOUBLE", "HALF", "BFLOAT16"]
CacheMode = Literal["NONE", "HOST", "DEVICE"]
OptimizationAlgorithm = Literal["STOCHASTIC_GRADIENT_DESCENT", "LINE_GRADIENT_DESCENT", "CONJUGATE_GRADIENT", "LBFGS"]
StepFunction = dict[Literal["default", "gradient", "negativeDefault", "negativeGradient"], dict[str, Any]]


class Progress(Schema):
    """What DL4J records both for the network and for each layer."""

    data_type: DataType = setting("FLOAT", "The type of parameters and activations.")
    cache_mode: CacheMode | None = setting("NONE", "Where DL4J caches activations. It changes no result.")
    iteration_count: int = setting(0, "The updates made so far.")
    epoch_count: int = setting(0, "The epochs trained so far.")


class Method(Schema):
    """How a network is trained."""

    seed: int = setting(0, "The seed of initial weights and of noise.")
    mini_batch: bool = setting(True, "Divide the gradient and the score by the size of the batch.")
    minimize: bool = setting(True, "Lower the score. Gradient descent does so whatever this says.")
    optimization_algo: OptimizationAlgorithm = setting("STOCHASTIC_GRADIENT_DESCENT", "The method of training.")
    max_num_line_search_iterations: int = setting(5, "The most steps of a line search.")
    step_function: StepFunction | None = setting(None, "How a line search applies its step.")


# The settings that DL4J repeats for each layer.
REPEATED = (*Method.__pydantic_fields__, "data_type", "cache_mode")


class NeuralNetConfiguration(Method, Progress):
    """A layer with the network's settings, which DL4J repeats for each."""

    layer: Layer | None = setting(None, "The layer.")
    variables: tuple[str, ...] | None = setting((), "The names of the parameters, which DL4J fills in.")


class LayerConfiguration(NeuralNetConfiguration):
    """A NeuralNetConfiguration in a place that needs a layer."""

    layer: Layer = setting(..., "The layer.")
