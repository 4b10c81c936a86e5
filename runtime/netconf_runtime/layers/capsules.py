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
from netconf_runtime.layers.pieces import added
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


def _product(backend: Backend, a: Array, b: Array) -> Array:
    return backend.matmul_stacks(a, b, backend.empty((*a.shape[:-1], b.shape[-1])))


@implements(schema.PrimaryCapsules)
class PrimaryCapsules(Layer[schema.PrimaryCapsules], replayable=True):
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
class Capsules(Layer[schema.CapsuleLayer], replayable=True):
    """Each input capsule votes for each output capsule, and gives more weight to the votes that agree with it."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, outputs, bias = run.backend, self.config.capsules, params.get("bias")
        _, examples, inputs = x.shape
        weights = backend.kept(params["weight"].value[..., 0].swapaxes(2, 3))
        voters = backend.contiguous(x.transpose(2, 1, 0))[None]

        def by_output(by_voter: Array) -> Array:
            """A view as [example, output, input, dimension]."""
            return by_voter.reshape(inputs, examples, outputs, -1).transpose(1, 2, 0, 3)

        votes = backend.contiguous(by_output(_product(backend, voters, weights)))

        def weighted_sum(shares: Array) -> Array:
            """The sum of the votes, weighted by shares that are [example, input, output]."""
            rows = backend.contiguous(shares.swapaxes(1, 2)).reshape(examples, outputs, 1, inputs)
            return _product(backend, rows, votes)[:, :, 0]

        def agreement(vectors: Array) -> Array:
            rows = vectors.reshape(examples, outputs, 1, -1)
            return backend.contiguous(_product(backend, rows, votes.swapaxes(2, 3))[:, :, 0].swapaxes(1, 2))

        logits, rounds = backend.zeros((examples, inputs, outputs)), []
        for remaining in reversed(range(self.config.routings)):
            (shares,) = backend.apply(_COUPLING.forward, logits)
            total = weighted_sum(shares)
            if bias is not None:
                rows = total.reshape(examples, -1)
                added(backend, rows, backend.contiguous(bias.value).ravel(), out=rows)
            (vectors,) = backend.apply(_SQUASH.forward, total)
            rounds.append((logits, shares, total, vectors))
            logits = added(backend, logits, agreement(vectors)) if remaining else logits

        def backward(dy: Array) -> Array:
            d_vectors, d_logits = _as_vectors(backend, dy), backend.zeros(logits.shape)
            # The gradient of the votes is a sum of outer products, two for each round.
            left, right = (backend.empty((2 * len(rounds), examples, outputs, n)) for n in votes.shape[2:])
            for index, (earlier_logits, shares, total, vectors) in enumerate(reversed(rounds)):
                (d_total,) = backend.apply(_SQUASH.backward, total, d_vectors)
                for at, weight, vector in (index, shares, d_total), (len(rounds) + index, d_logits, vectors):
                    backend.assign(left[at], weight.swapaxes(1, 2))
                    backend.assign(right[at], vector)
                if index < len(rounds) - 1:
                    (slopes,) = backend.apply(_COUPLING.backward, earlier_logits, agreement(d_total))
                    d_logits = added(backend, d_logits, slopes)
                    d_vectors = weighted_sum(d_logits)
            if bias is not None:
                d_bias = backend.empty(bias.value.shape)
                backend.sum_rows(right[: len(rounds)].reshape(-1, d_bias.size), d_bias.ravel())
                backend.assign(bias.gradient, d_bias)
            d_votes = backend.empty((*voters.shape[:-1], weights.shape[-1]))
            backend.matmul_stacks(left.transpose(1, 2, 3, 0), right.transpose(1, 2, 0, 3), by_output(d_votes))
            d_weights = _product(backend, voters.swapaxes(2, 3), d_votes)
            backend.assign(params["weight"].gradient[..., 0], d_weights.swapaxes(2, 3))
            return backend.contiguous(_product(backend, d_votes, weights.swapaxes(2, 3))[0].transpose(2, 1, 0))

        return Pass(_as_sequence(backend, vectors), None, backward)


@implements(schema.CapsuleStrengthLayer)
class CapsuleStrength(Layer[schema.CapsuleStrengthLayer], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend = run.backend
        vectors = _as_vectors(backend, x)

        def backward(dy: Array) -> Array:
            return _as_sequence(backend, backend.apply(_LENGTH.backward, vectors, dy[..., None])[0])

        return Pass(backend.apply(_LENGTH.forward, vectors)[0][..., 0], None, backward)
