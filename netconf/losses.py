"""Loss functions. A name such as "mse" stands for one with its default settings."""

from netconf.schema import setting
from netconf.schema.arrays import Array
from netconf.schema.tagged import Tagged


class Loss(Tagged):
    java_prefix = "org.nd4j.linalg.lossfunctions.impl.Loss"
    omits_null = True


class WeightedLoss(Loss, abstract=True):
    weights: Array | None = setting(None, "A weight for each output, as one row.")


class CrossEntropy(WeightedLoss, abstract=True):
    softmax_clip_eps: float = setting(1e-10, "Softmax outputs are kept this far from 0 and 1.")


class MCXENT(CrossEntropy):
    """Cross-entropy over several classes, for softmax outputs and one-hot labels."""


class NegativeLogLikelihood(CrossEntropy, nicknames=("negative_log_likelihood",)):
    """The same function as MCXENT."""


class SparseMCXENT(CrossEntropy, nicknames=("sparse_mcxent",)):
    """MCXENT whose label is the index of the class."""


class BinaryXENT(WeightedLoss, nicknames=("xent",)):
    """Cross-entropy of independent yes-or-no outputs, for sigmoid."""

    clip_eps: float = setting(1e-5, "Outputs are kept this far from 0 and 1.")


class L1(WeightedLoss):
    """The sum of absolute errors."""


class L2(WeightedLoss):
    """The sum of squared errors."""


class MAE(WeightedLoss, nicknames=("mae", "mean_absolute_error")):
    """The mean absolute error."""


class MAPE(WeightedLoss, nicknames=("mape", "mean_absolute_percentage_error")):
    """The mean absolute error, as a percentage of the label."""


class MSE(WeightedLoss, nicknames=("mse", "squared_loss")):
    """The mean squared error."""


class MSLE(WeightedLoss, nicknames=("msle", "mean_squared_logarithmic_error")):
    """The mean squared error of log(1 + x)."""


class CosineProximity(Loss, nicknames=("cosine_proximity",)):
    """Minus the cosine of the angle between output and label."""


class FMeasure(Loss, nicknames=("f_measure",)):
    """One minus a smooth F-score of the whole batch, for two classes."""

    beta: float = setting(1.0, "How many times more recall counts than precision.")


class Hinge(Loss):
    """max(0, 1 - label * output), for labels of -1 and 1."""


class SquaredHinge(Loss, nicknames=("squared_hinge",)):
    """The square of the hinge loss."""


class KLD(Loss, nicknames=("kld", "kl_divergence", "reconstruction_crossentropy")):
    """The Kullback-Leibler divergence of the output from the label."""


class MixtureDensity(Loss, nicknames=("mixture_density",)):
    """The negative log likelihood under a mixture of Gaussians. It takes mixtures * (label_width + 2) outputs."""

    mixtures: int = setting(..., "The number of Gaussians.")
    label_width: int = setting(..., "The number of values in a label.")


class MultiLabel(Loss, nicknames=("multi_label",)):
    """A ranking loss that puts an example's labels above the others."""


class Poisson(Loss):
    """output - label * log(output), for counts."""


class Wasserstein(Loss):
    """The mean of label * output, for the critic of a Wasserstein GAN."""
