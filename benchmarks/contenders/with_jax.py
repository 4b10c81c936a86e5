"""One jitted function for the whole step, with donated buffers and the data already in its layout."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid

from netconf import layers, preprocessors, updaters, vertices
from workloads import Workload, is_rectified

Params = dict[str, jax.Array]
State = tuple[jax.Array, ...]


def _lstm(params: Params, state: State, z: jax.Array) -> State:
    output, memory = state
    candidate, forget, release, admit = jnp.split(z + output @ params["RW"], 4, axis=1)
    if "peepholes" in params:
        forget, admit = forget + memory * params["peepholes"][0], admit + memory * params["peepholes"][2]
    memory = sigmoid(forget) * memory + sigmoid(admit) * jnp.tanh(candidate)
    if "peepholes" in params:
        release += memory * params["peepholes"][1]
    return sigmoid(release) * jnp.tanh(memory), memory


def _gru(params: Params, state: State, z: jax.Array) -> State:
    fresh, recalled = jnp.split(z, 3, axis=1), jnp.split(state[0] @ params["RW"] + params["rb"], 3, axis=1)
    candidate = jnp.tanh(fresh[2] + sigmoid(fresh[1] + recalled[1]) * recalled[2])
    return (candidate + sigmoid(fresh[0] + recalled[0]) * (state[0] - candidate),)


def _simple(params: Params, state: State, z: jax.Array) -> State:
    return (jnp.tanh(z + state[0] @ params["RW"]),)


def _recur(cell: Callable[..., State], params: Params, x: jax.Array, reverse: bool = False) -> jax.Array:
    def step(state: State, z: jax.Array) -> tuple[State, jax.Array]:
        state = cell(params, state, z)
        return state, state[0]

    zeros = (jnp.zeros((x.shape[1], len(params["RW"])), x.dtype),) * (2 if cell is _lstm else 1)
    return jax.lax.scan(step, zeros, x @ params["W"] + params["b"], reverse=reverse)[1]


def _depthwise(config: Any, weights: jax.Array, x: jax.Array) -> jax.Array:
    """As a sum of shifted pictures, which XLA runs far faster than a convolution in groups."""
    padded = jnp.pad(x, [(0, 0), *((cut, cut) for cut in config.padding), (0, 0)])
    rows, columns = np.subtract(padded.shape[1:3], config.kernel_size) + 1
    down, across = config.stride
    places = np.ndindex(*config.kernel_size)
    return sum(padded[:, i : i + rows : down, j : j + columns : across] * weights[i, j] for i, j in places)


def _bare(config: Any, params: Params, x: jax.Array, *others: jax.Array) -> jax.Array:
    match config:
        case layers.GravesLSTM():
            return _recur(_lstm, params | {"RW": params["RW"][:, :-3], "peepholes": params["RW"][:, -3:].T}, x)
        case layers.LSTM():
            return _recur(_lstm, params, x)
        case layers.Bidirectional():
            ahead, behind = ({name[1:]: params[name] for name in params if name[0] == prefix} for prefix in "fb")
            return jnp.concatenate([_recur(_lstm, ahead, x), _recur(_lstm, behind, x, reverse=True)], axis=2)
        case layers.GRU():
            return _recur(_gru, params, x)
        case layers.SimpleRnn():
            return _recur(_simple, params, x)
        case layers.LastTimeStep():
            return _bare(config.underlying, params, x)[-1]
        case layers.EmbeddingSequenceLayer():
            return params["W"][x[..., 0].astype(int)]
        case layers.SelfAttentionLayer():
            projections = (jnp.einsum("tbi,hoi->btho", x, params[name]) for name in ("Wq", "Wk", "Wv"))
            return jax.nn.dot_product_attention(*projections).swapaxes(0, 1).reshape(*x.shape[:2], -1) @ params["Wo"]
        case layers.Convolution1DLayer():
            weights, axes = params["W"].reshape(-1, config.n_in, config.n_out), ("NWC", "WIO", "NWC")
            return jax.lax.conv_general_dilated(x, weights, (1,), "VALID", dimension_numbers=axes) + params["b"]
        case layers.DepthwiseConvolution2D():
            return _depthwise(config, params["W"][..., 0], x) + params["b"]
        case layers.Deconvolution2D():
            padding = [(size - 1 - cut,) * 2 for size, cut in zip(config.kernel_size, config.padding, strict=True)]
            options = {"dimension_numbers": ("NHWC", "OIHW", "NHWC"), "transpose_kernel": True}
            return jax.lax.conv_transpose(x, params["W"], config.stride, padding, **options) + params["b"]
        case layers.ConvolutionLayer() if params["W"].shape[2:] == (1, 1):
            return x @ params["W"][..., 0, 0].T + params["b"]
        case layers.ConvolutionLayer():
            padding, axes = "SAME" if config.convolution_mode == "Same" else "VALID", ("NHWC", "OIHW", "NHWC")
            return jax.lax.conv_general_dilated(x, params["W"], (1, 1), padding, dimension_numbers=axes) + params["b"]
        case layers.BatchNormalization():
            return jax.nn.standardize(x, (0, 1, 2), epsilon=config.eps) * params["gamma"] + params["beta"]
        case layers.Upsampling2D():
            return x.repeat(config.size[0], axis=1).repeat(config.size[1], axis=2)
        case layers.SubsamplingLayer():
            x = x[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2]
            return x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max(axis=(2, 4))
        case layers.GlobalPoolingLayer():
            return x.mean(tuple(range(1, x.ndim - 1)))
        case layers.ActivationLayer():
            return x
        case preprocessors.CnnToFeedForwardPreProcessor():
            return x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        case vertices.ElementWiseVertex():
            return sum(others, x)
    return x @ params["W"] + params["b"]


def _logits(workload: Workload, params: Sequence[Params], x: jax.Array, key: jax.Array | None = None) -> jax.Array:
    """Only training has a key."""
    signals = {workload.net.plan.inputs[0].name: x}
    for index, (step, own) in enumerate(zip(workload.steps, params, strict=True)):
        x, *others = map(signals.get, step.inputs)
        if dropout := getattr(step.config, "dropout", None):
            x = jnp.where(jax.random.bernoulli(jax.random.fold_in(key, index), dropout.p, x.shape), x / dropout.p, 0)
        if key is None and isinstance(step.config, layers.BatchNormalization):
            x = (x - own["mean"]) * (own["gamma"] / jnp.sqrt(100 ** own["log10stdev"] + step.config.eps)) + own["beta"]
        elif workload.is_time_major and isinstance(step.config, layers.GlobalPoolingLayer):
            x = x.mean(0)
        else:
            x = _bare(step.config, own, x, *others)
        x = signals[step.name] = jax.nn.relu(x) if is_rectified(step.config) else x
    return x


def _own_layout(workload: Workload, array: np.ndarray) -> jax.Array:
    is_time_major = workload.is_time_major and array.ndim == 3
    return jnp.asarray(array.transpose(2, 0, 1) if is_time_major else np.moveaxis(array, 1, -1))


def _params(workload: Workload) -> list[Params]:
    jax.config.update("jax_enable_x64", workload.x.dtype == np.float64)
    return jax.tree.map(jnp.asarray, [step.params for step in workload.steps])


def _rms_prop(updater: updaters.RmsProp, count: jax.Array, params: Any, gradient: Any, squares: Any) -> tuple:
    decay, rate, epsilon = updater.rms_decay, updater.learning_rate, updater.epsilon
    squares = jax.tree.map(lambda s, g: decay * s + (1 - decay) * g * g, squares, gradient)
    return jax.tree.map(lambda p, g, s: p - rate * g / (jnp.sqrt(s) + epsilon), params, gradient, squares), squares


def _adam(updater: updaters.Adam, count: jax.Array, params: Any, gradient: Any, means: Any, squares: Any) -> tuple:
    first, second, epsilon = updater.beta1, updater.beta2, updater.epsilon
    rate = updater.learning_rate * jnp.sqrt(1 - second ** (count + 1)) / (1 - first ** (count + 1))
    means = jax.tree.map(lambda m, g: first * m + (1 - first) * g, means, gradient)
    squares = jax.tree.map(lambda s, g: second * s + (1 - second) * g * g, squares, gradient)
    return jax.tree.map(lambda p, m, s: p - rate * m / (jnp.sqrt(s) + epsilon), params, means, squares), means, squares


def training_step(workload: Workload) -> Callable[[], float]:
    params, updater = _params(workload), workload.updater
    rule, moments = (_adam, 2) if isinstance(updater, updaters.Adam) else (_rms_prop, 1)
    labels = workload.y if workload.mask is None else workload.y * workload.mask[:, None]
    x, y = _own_layout(workload, workload.x), _own_layout(workload, labels)

    def loss(params: list[Params], x: jax.Array, y: jax.Array, count: jax.Array) -> jax.Array:
        logits = _logits(workload, params, x, jax.random.key(count))
        return -(y * jax.nn.log_softmax(logits)).sum() / workload.divisor

    @functools.partial(jax.jit, donate_argnums=(0, 1, 2))
    def update(params: list[Params], moments: list[Any], count: jax.Array, x: jax.Array, y: jax.Array) -> tuple:
        score, gradient = jax.value_and_grad(loss)(params, x, y, count)
        params, *moments = rule(updater, count, params, gradient, *moments)
        return score, params, moments, count + 1

    state = [params, [jax.tree.map(jnp.zeros_like, params) for _ in range(moments)], jnp.int32(0)]

    def step() -> float:
        score, *state[:] = update(*state, x, y)
        return float(score)

    return step


def prediction(workload: Workload) -> Callable[[], object]:
    params, x = _params(workload), _own_layout(workload, workload.x)
    predict = jax.jit(lambda params, x: jax.nn.softmax(_logits(workload, params, x)))
    return lambda: np.asarray(predict(params, x))


def streamed_step(workload: Workload) -> Callable[[], object]:
    params, x = _params(workload), jnp.asarray(workload.x[..., 0])
    states = [(jnp.zeros((1, len(layer["RW"]))),) * 2 for layer in params[:-1]]

    @jax.jit
    def advance(params: Sequence[Params], states: list[State], x: jax.Array) -> tuple[jax.Array, list[State]]:
        following = []
        for layer, state in zip(params[:-1], states, strict=True):
            following.append(_lstm(layer, state, x @ layer["W"] + layer["b"]))
            x = following[-1][0]
        return jax.nn.softmax(x @ params[-1]["W"] + params[-1]["b"]), following

    def step() -> object:
        y, states[:] = advance(params, states, x)
        return np.asarray(y)

    return step


def product(square: np.ndarray) -> Callable[[], object]:
    array = jnp.asarray(square)
    return lambda: (array @ array).block_until_ready()
