"""The distributions by which a variational autoencoder scores its reconstruction."""

from collections.abc import Mapping

from netconf.activations import Activation, Identity, Sigmoid
from netconf.losses import Loss
from netconf.schema import setting
from netconf.schema.tagged import Tagged

_ACTIVATION = "The function that gives the distribution's parameters."


class Reconstruction(Tagged):
    java_prefix = "org.deeplearning4j.nn.conf.layers.variational."

    @classmethod
    def family_name(cls) -> str:
        return "reconstruction distribution"

    def parameter_count(self, size: int) -> int:
        """The decoder's outputs, for data of this size."""
        return size


class GaussianReconstructionDistribution(Reconstruction, nicknames=("gaussian",)):
    """For real values: all the means, then the logarithms of all the variances."""

    activation: Activation = setting(Identity.model_construct(), _ACTIVATION, "activationFn")

    def parameter_count(self, size: int) -> int:
        return 2 * size


class BernoulliReconstructionDistribution(Reconstruction, nicknames=("bernoulli",)):
    """For values from 0 to 1."""

    activation: Activation = setting(Sigmoid.model_construct(), _ACTIVATION, "activationFn")


class ExponentialReconstructionDistribution(Reconstruction, nicknames=("exponential",)):
    """For values from 0 up. The parameter is the logarithm of the rate."""

    activation: Activation = setting(Identity.model_construct(), _ACTIVATION, "activationFn")


class LossFunctionWrapper(Reconstruction, nicknames=("loss_function",)):
    """A plain loss in place of a distribution."""

    activation: Activation = setting(Identity.model_construct(), "The function before the loss.", "activationFn")
    loss: Loss = setting(..., "The loss.", "lossFunction")


class CompositeReconstructionDistribution(Reconstruction, nicknames=("composite",)):
    """A distribution for each run of columns."""

    derived_keys = ("totalSize",)

    sizes: tuple[int, ...] = setting(..., "The columns in each run.", "distributionSizes")
    distributions: tuple[Reconstruction, ...] = setting(..., "The distribution of each.", "reconstructionDistributions")

    def derived(self) -> Mapping[str, object]:
        return {"totalSize": sum(self.sizes)}

    def parameter_count(self, size: int) -> int:
        return sum(part.parameter_count(columns) for part, columns in zip(self.distributions, self.sizes, strict=False))
