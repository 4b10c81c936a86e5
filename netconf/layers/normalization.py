"""Batch normalization and local response normalization."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from netconf.layers.base import FeedForwardLayer, NoParamLayer
from netconf.layers.convolution import FORMAT
from netconf.layers.params import ParamSpec
from netconf.layers.shape_errors import expect_format, expect_size
from netconf.layers.window import SpatialLayer
from netconf.schema import setting
from netconf.shapes import CnnFormat, Convolutional, FeedForward, InputType


class BatchNormalization(FeedForwardLayer, nicknames=("batch_norm",)):
    """Standardizes each feature or channel over the batch, then scales and shifts it. It applies no activation."""

    takes = None

    decay: float = setting(0.9, "The share of the running mean and variance that an update keeps.")
    eps: float = setting(1e-5, "Added to the variance.")
    minibatch: bool = setting(True, "Batches are parts of the data set.", "minibatch", also=("isMinibatch",))
    gamma: float = setting(1.0, "The scale at the start.")
    beta: float = setting(0.0, "The shift at the start.")
    lock_gamma_beta: bool = setting(False, "Keep the scale and the shift fixed.")
    use_log_std: bool = setting(True, "Store log10 of the standard deviation in place of the variance.")
    data_format: CnnFormat | None = setting("NCHW", "The order of an image's axes.", "cnn2DFormat")
    cudnn_allow_fallback: bool = setting(True, "Let DL4J go on without cuDNN if that fails.")

    @property
    def locked_gamma_beta(self) -> tuple[float, float] | None:
        """The fixed scale and shift, or None if they are trained."""
        if not self.lock_gamma_beta:
            return None
        # DL4J applies neither unless both differ from their defaults, and its trained weights rely on that.
        return (self.gamma, self.beta) if self.gamma != 1 and self.beta != 0 else (1, 0)

    @property
    def variance_name(self) -> str:
        """The parameter that stores the running variance, as it is or as log10 of the deviation."""
        return "log10stdev" if self.use_log_std else "var"

    def variance(self, params: Mapping[str, Any]) -> Any:
        """The running variance in double precision, given the layer's arrays by name."""
        stored = params[self.variance_name].astype("float64")
        return 100**stored if self.use_log_std else stored

    def required_input(self, wanted: InputType | None) -> InputType | None:
        return (wanted or FeedForward()).with_features(self.n_out or self.n_in or None)

    def output_type(self, input: InputType) -> InputType:
        expect_size(input.features, self.n_out, "nout", "features")
        if isinstance(input, Convolutional):
            expect_format(input, self.data_format, "cnn2DFormat")
        return input.with_features(self.n_out)

    def inferred(self, input: InputType) -> dict[str, Any]:
        sizes = dict.fromkeys(("n_in", "n_out"), input.features or self.n_in or self.n_out)
        return sizes | {"data_format": input.format} if isinstance(input, Convolutional) else sizes

    def params(self) -> tuple[ParamSpec, ...]:
        shape = (self.n_out,)
        learnt = {} if self.lock_gamma_beta else {"gamma": self.gamma, "beta": self.beta}
        running = {"mean": 0.0, self.variance_name: 0.0 if self.use_log_std else 1.0}
        return (
            *(replace(self.param(key, shape, "gain", initial=(at,)), regularization=()) for key, at in learnt.items()),
            *(self.param(key, shape, "statistic", initial=(at,)) for key, at in running.items()),
        )


class LocalResponseNormalization(SpatialLayer, NoParamLayer, nicknames=("local_response_normalization", "lrn")):
    """x / (k + alpha * the sum of x² over n neighbouring channels) ^ beta."""

    takes: ClassVar[type[InputType]] = Convolutional

    n: float = setting(5.0, "The number of channels in the sum.")
    k: float = setting(2.0, "The constant in the divisor.")
    alpha: float = setting(1e-4, "The weight of the sum.")
    beta: float = setting(0.75, "The power of the divisor.")
    data_format: CnnFormat | None = setting("NCHW", FORMAT)
    cudnn_allow_fallback: bool = setting(True, "Let DL4J go on without cuDNN if that fails.")

    @property
    def reach(self) -> int:
        """How many channels on each side count as neighbours."""
        return int(self.n) // 2
