"""Capsule networks. Typed as sequences, capsules lie inside as [dimension, example, capsule]."""

from dataclasses import replace

from netconf import layers as schema
from netconf.activations import Identity, LReLU, ReLU
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.activations import softmax
from netconf_runtime.formulas.expression import Expr, row_sum, sqrt
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import wrapped


def _squash(x: Expr) -> Expr:
    square = row_sum(x * x)
    return x * (square / ((square + 1) * sqrt(square + 1e-5)))


_SQUASH = Formula(_squash)
_COUPLING = Formula(softmax)
_LENGTH = Formula(lambda x: sqrt(row_sum(x * x)))


def _as_vectors(backend: Backend, capsules: Array) -> Array:
    """As [example, capsule, dimension]."""
    return backend.contiguous(capsules.transpose(1, 2, 0))


def _as_sequence(backend: Backend, vectors: Array) -> Array:
    return backend.contiguous(vectors.transpose(2, 0, 1))


@implements(schema.PrimaryCapsules)
class PrimaryCapsules(Layer[schema.PrimaryCapsules]):
    def __init__(self, config: schema.PrimaryCapsules, site: Site) -> None:
        super().__init__(config, site)
        rectifier = LReLU(alpha=config.leak) if config.leak else ReLU()
        shared = "kernel_size", "stride", "padding", "dilation", "convolution_mode", "has_bias"
        convolution = schema.ConvolutionLayer(
            n_in=config.input_channels,
            n_out=config.channels * config.capsule_dimensions,
            activation=rectifier if config.use_relu else Identity(),
            **{name: getattr(config, name) for name in shared},
        )
        self._convolution = wrapped(convolution, replace(site, is_output=False))

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend = run.backend
        renamed = {"W": Parameter(*(array.transpose(3, 2, 0, 1) for array in params["weight"]))}
        if "bias" in params:
            renamed["b"] = params["bias"]
        convolved = self._convolution.forward(x, mask, renamed, state, run)
        # DL4J cuts capsules from images whose channels come first.
        planes = backend.contiguous(convolved.y.transpose(0, 3, 1, 2))
        vectors = planes.reshape(len(x), -1, self.config.capsule_dimensions)

        def backward(dy: Array) -> Array | None:
            (d_vectors,) = backend.apply(_SQUASH.backward, vectors, _as_vectors(backend, dy))
            dx: Array | None = convolved.backward(
                backend.contiguous(d_vectors.reshape(planes.shape).transpose(0, 2, 3, 1))
            )
            return dx

        return Pass(_as_sequence(backend, backend.apply(_SQUASH.forward, vectors)[0]), None, backward)


@implements(schema.CapsuleLayer)
class Capsules(Layer[schema.CapsuleLayer]):
    """Each input capsule votes for each output capsule, and gives more weight to the votes that agree with it."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, xp, config = run.backend, run.backend.xp, self.config
        _, examples, inputs = x.shape
        weights, bias = Parameter(*(array[0, ..., 0] for array in params["weight"])), params.get("bias")
        voters = backend.contiguous(x.transpose(2, 1, 0))
        by_voter = xp.matmul(voters, weights.value.swapaxes(1, 2)).reshape(inputs, examples, config.capsules, -1)
        votes = backend.contiguous(by_voter.transpose(1, 2, 0, 3))  # [example, output, input, dimension]

        def weighted_sum(shares: Array) -> Array:
            """The sum of the votes, weighted by shares that are [example, input, output]."""
            total: Array = xp.matmul(backend.contiguous(shares.swapaxes(1, 2))[:, :, None], votes)
            return total[:, :, 0]

        def agreement(vectors: Array) -> Array:
            return backend.contiguous(xp.matmul(votes, vectors[..., None])[..., 0].swapaxes(1, 2))

        logits, rounds = backend.zeros((examples, inputs, config.capsules)), []
        for remaining in reversed(range(config.routings)):
            (shares,) = backend.apply(_COUPLING.forward, logits)
            total = weighted_sum(shares) if bias is None else weighted_sum(shares) + bias.value[0, ..., 0]
            (vectors,) = backend.apply(_SQUASH.forward, total)
            rounds.append((logits, shares, total, vectors))
            logits = logits + agreement(vectors) if remaining else logits

        def backward(dy: Array) -> Array:
            d_vectors, d_logits = _as_vectors(backend, dy), backend.zeros(logits.shape)
            factors: list[tuple[Array, Array]] = []  # the gradient of the votes is a sum of outer products
            d_totals = []
            for earlier_logits, shares, total, vectors in reversed(rounds):
                (d_total,) = backend.apply(_SQUASH.backward, total, d_vectors)
                factors += (shares, d_total), (d_logits, vectors)
                d_totals.append(d_total.sum(axis=0))
                d_logits = d_logits + backend.apply(_COUPLING.backward, earlier_logits, agreement(d_total))[0]
                d_vectors = weighted_sum(d_logits)
            if bias is not None:
                bias.gradient[0, 0, ..., 0] = sum(d_totals)
            left = xp.stack([each.swapaxes(1, 2) for each, _ in factors], axis=3)
            d_votes = xp.matmul(left, xp.stack([each for _, each in factors], axis=2))
            d_by_voter = backend.contiguous(d_votes.transpose(2, 0, 1, 3)).reshape(inputs, examples, -1)
            weights.gradient[...] = xp.matmul(d_by_voter.swapaxes(1, 2), voters)
            return backend.contiguous(xp.matmul(d_by_voter, weights.value).transpose(2, 1, 0))

        return Pass(_as_sequence(backend, vectors), None, backward)


@implements(schema.CapsuleStrengthLayer)
class CapsuleStrength(Layer[schema.CapsuleStrengthLayer]):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend = run.backend
        vectors = _as_vectors(backend, x)

        def backward(dy: Array) -> Array:
            return _as_sequence(backend, backend.apply(_LENGTH.backward, vectors, dy[..., None])[0])

        return Pass(backend.apply(_LENGTH.forward, vectors)[0][..., 0], None, backward)
