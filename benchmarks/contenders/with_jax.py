"""One jitted function for the whole step, with donated buffers and the data already in its layout."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

from workloads import Workload

Params = dict[str, jax.Array]


def _lstm(params: Params, x: jax.Array) -> jax.Array:
    def cell(state: tuple[jax.Array, jax.Array], z: jax.Array) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
        output, memory = state
        candidate, forget, release, admit = jnp.split(z + output @ params["RW"], 4, axis=1)
        memory = jax.nn.sigmoid(forget) * memory + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        output = jax.nn.sigmoid(release) * jnp.tanh(memory)
        return (output, memory), output

    zeros = jnp.zeros((x.shape[1], len(params["RW"])))
    return jax.lax.scan(cell, (zeros, zeros), x @ params["W"] + params["b"])[1]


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


def training_step(workload: Workload) -> Callable[[], float]:
    kinds, params = zip(*workload.layers, strict=True)
    updater, divisor = workload.updater, workload.divisor
    axes = {2: (0, 1), 3: (2, 0, 1), 4: (0, 2, 3, 1)}
    x, y = (jnp.asarray(array.transpose(axes[array.ndim])) for array in (workload.x, workload.y))

    def loss(params: list[Params], x: jax.Array, y: jax.Array) -> jax.Array:
        for kind, layer_params in zip(kinds, params, strict=True):
            x = _layer(kind, layer_params, x)
        return -(y * jax.nn.log_softmax(x)).sum() / divisor

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def update(params: list[Params], squares: list[Params], x: jax.Array, y: jax.Array) -> tuple:
        score, gradient = jax.value_and_grad(loss)(params, x, y)
        decay, rate, epsilon = updater.rms_decay, updater.learning_rate, updater.epsilon
        squares = jax.tree.map(lambda s, g: decay * s + (1 - decay) * g * g, squares, gradient)
        params = jax.tree.map(lambda p, g, s: p - rate * g / (jnp.sqrt(s) + epsilon), params, gradient, squares)
        return score, params, squares

    state = [jax.tree.map(jnp.asarray, params), jax.tree.map(jnp.zeros_like, params)]

    def step() -> float:
        score, *state[:] = update(*state, x, y)
        return float(score)

    return step
