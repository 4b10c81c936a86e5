"""Layers that can be pretrained to reconstruct their input. In a network, each runs its encoder alone."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from netconf.activations import Activation, Identity, TanH
from netconf.layers.base import LAYERS, FeedForwardLayer
from netconf.layers.params import ParamSpec
from netconf.layers.reconstruction import (
    CompositeReconstructionDistribution,
    GaussianReconstructionDistribution,
    Reconstruction,
)
from netconf.layers.shape_errors import ShapeError
from netconf.schema import setting
from netconf.shapes import InputType

Sizes = Annotated[tuple[int, ...], Field(min_length=1)]


class PretrainLayer(FeedForwardLayer, abstract=True):
    applied_noise = ("weight_noise",)
    is_pretrained = True

    loss_function: str | None = setting("RECONSTRUCTION_CROSSENTROPY", "The name of the reconstruction loss.")
    visible_bias_init: float = setting(0.0, "The value at which the reconstruction's bias starts.")


class AutoEncoder(PretrainLayer, nicknames=("autoencoder",)):
    """A denoising autoencoder, which decodes with the transpose of W and a bias of its own, vb."""

    # DL4J's default is the float nearest 0.3.
    corruption_level: float = setting(0.30000001192092896, "The share of the inputs set to zero in pretraining.")
    sparsity: float = setting(0.0, "The weight of the sparsity term.")

    def params(self) -> tuple[ParamSpec, ...]:
        weights, bias = super().params()
        visible = self.bias(self.n_in, "vb", (self.visible_bias_init,))
        return weights, bias, replace(visible, updater=weights.updater, regularization=(), pretrain_only=True)


class VariationalAutoencoder(
    PretrainLayer,
    java_class=LAYERS + "variational.VariationalAutoencoder",
    nicknames=("variational_autoencoder", "vae"),
):
    """A variational autoencoder with a latent space of `n_out`. Its output is the mean of the latent distribution."""

    encoder_layer_sizes: Sizes = setting((100,), "The sizes of the encoder's hidden layers.")
    decoder_layer_sizes: Sizes = setting((100,), "The sizes of the decoder's hidden layers.")
    output_distribution: Reconstruction = setting(
        GaussianReconstructionDistribution.model_construct(activation=TanH.model_construct()),
        "The distribution of the data, given the latent values.",
    )
    pzx_activation: Activation = setting(
        Identity.model_construct(), "The function that gives the latent mean and log variance.", "pzxActivationFn"
    )
    num_samples: int = setting(1, "The latent samples for each example in pretraining.")

    @property
    def encoder(self) -> dict[str, Activation]:
        """The dense layers that give the latent mean: the prefix of each one's parameters, and its activation."""
        hidden = {f"e{index}": self.activation for index in range(len(self.encoder_layer_sizes))}
        return hidden | {"pZXMean": self.pzx_activation}

    def output_type(self, input: InputType) -> InputType:
        output, parts = super().output_type(input), self.output_distribution
        if isinstance(parts, CompositeReconstructionDistribution) and (
            sum(parts.sizes) != self.n_in or len(parts.sizes) != len(parts.distributions)
        ):
            problem = f"has {len(parts.distributions)} distributions for {sum(parts.sizes)} of its {self.n_in} inputs"
            remedy = f"give each distribution a size, and make them sum to {self.n_in}"
            raise ShapeError("N205", problem, remedy, ("outputDistribution", "distributionSizes"))
        return output

    def params(self) -> tuple[ParamSpec, ...]:
        encoded, decoded = self.encoder_layer_sizes[-1], self.decoder_layer_sizes[-1]
        for_pretraining = (
            *self._dense("pZXLogStd2", encoded, self.n_out),
            *self._stack("d", self.n_out, *self.decoder_layer_sizes),
            *self._dense("pXZ", decoded, self.output_distribution.parameter_count(self.n_in)),
        )
        return (
            *self._stack("e", self.n_in, *self.encoder_layer_sizes),
            *self._dense("pZXMean", encoded, self.n_out),
            *(replace(param, pretrain_only=True) for param in for_pretraining),
        )

    def _dense(self, prefix: str, n_in: int, n_out: int) -> tuple[ParamSpec, ParamSpec]:
        return self.weight(prefix + "W", (n_in, n_out)), self.bias(n_out, prefix + "b", (0.0,))

    def _stack(self, prefix: str, *sizes: int) -> Iterator[ParamSpec]:
        for index, (n_in, n_out) in enumerate(itertools.pairwise(sizes)):
            yield from self._dense(f"{prefix}{index}", n_in, n_out)
