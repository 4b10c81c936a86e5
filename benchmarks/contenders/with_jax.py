"""One jitted function for the whole step, with donated buffers and the data already in its layout."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from workloads import Workload

Params = dict[str, jax.Array]
State = tuple[jax.Array, jax.Array]


def _cell(params: Params, state: State, z: jax.Array) -> tuple[State, jax.Array]:
    output, memory = state
    candidate, forget, release, admit = jnp.split(z + output @ params["RW"], 4, axis=1)
    memory = jax.nn.sigmoid(forget) * memory + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
    output = jax.nn.sigmoid(release) * jnp.tanh(memory)
    return (output, memory), output


def _lstm(params: Params, x: jax.Array) -> jax.Array:
    zeros = jnp.zeros((x.shape[1], len(params["RW"])))
    return jax.lax.scan(functools.partial(_cell, params), (zeros, zeros), x @ params["W"] + params["b"])[1]


def _layer(kind: str, params: Params, x: jax.Array) -> jax.Array:
    match kind:
        case "LSTM":
            return _lstm(params, x)
        case "ConvolutionLayer":
            axes = "NHWC", "OIHW", "NHWC"
            z = jax.lax.conv_general_dilated(x, params["W"], (1, 1), "VALID", dimension_numbers=axes)
            return jax.nn.relu(z + params["b"])
        case "SubsamplingLayer":
            return x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max(axis=(2, 4))
        case "CnnToFeedForwardPreProcessor":
            return x.transpose(0, 3, 1, 2).reshape(len(x), -1)
    z = x @ params["W"] + params["b"]
    return jax.nn.relu(z) if kind == "DenseLayer" else z


def _logits(kinds: Sequence[str], params: Sequence[Params], x: jax.Array) -> jax.Array:
    for kind, layer_params in zip(kinds, params, strict=True):
        x = _layer(kind, layer_params, x)
    return x


def _own_layout(array: np.ndarray) -> jax.Array:
    return jnp.asarray(array.transpose({2: (0, 1), 3: (2, 0, 1), 4: (0, 2, 3, 1)}[array.ndim]))


def _kinds_and_params(workload: Workload) -> tuple[Sequence[str], Sequence[Params]]:
    kinds, params = zip(*workload.layers, strict=True)
    return kinds, jax.tree.map(jnp.asarray, params)


def training_step(workload: Workload) -> Callable[[], float]:
    kinds, params = _kinds_and_params(workload)
    updater, divisor = workload.updater, workload.divisor
    x, y = _own_layout(workload.x), _own_layout(workload.y)

    def loss(params: list[Params], x: jax.Array, y: jax.Array) -> jax.Array:
        return -(y * jax.nn.log_softmax(_logits(kinds, params, x))).sum() / divisor

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def update(params: list[Params], squares: list[Params], x: jax.Array, y: jax.Array) -> tuple:
        score, gradient = jax.value_and_grad(loss)(params, x, y)
        decay, rate, epsilon = updater.rms_decay, updater.learning_rate, updater.epsilon
        squares = jax.tree.map(lambda s, g: decay * s + (1 - decay) * g * g, squares, gradient)
        params = jax.tree.map(lambda p, g, s: p - rate * g / (jnp.sqrt(s) + epsilon), params, gradient, squares)
        return score, params, squares

    state = [params, jax.tree.map(jnp.zeros_like, params)]

    def step() -> float:
        score, *state[:] = update(*state, x, y)
        return float(score)

    return step


def prediction(workload: Workload) -> Callable[[], object]:
    (kinds, params), x = _kinds_and_params(workload), _own_layout(workload.x)
    predict = jax.jit(lambda params, x: jax.nn.softmax(_logits(kinds, params, x)))
    return lambda: np.asarray(predict(params, x))


def streamed_step(workload: Workload) -> Callable[[], object]:
    (_, params), x = _kinds_and_params(workload), _own_layout(workload.x[..., 0])
    states = [(jnp.zeros((1, len(layer["RW"]))),) * 2 for layer in params[:-1]]

    @jax.jit
    def advance(params: Sequence[Params], states: list[State], x: jax.Array) -> tuple[jax.Array, list[State]]:
        following = []
        for layer, state in zip(params[:-1], states, strict=True):
            state, x = _cell(layer, state, x @ layer["W"] + layer["b"])
            following.append(state)
        return jax.nn.softmax(x @ params[-1]["W"] + params[-1]["b"]), following

    def step() -> object:
        y, states[:] = advance(params, states, x)
        return np.asarray(y)

    return step
