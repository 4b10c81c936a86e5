"""Networks for sequences of unequal length, and a batch of those."""

import numpy as np

import netconf
from netconf_runtime import Network

MASK = (np.arange(8) < np.array([8, 5, 4])[:, None]).astype(np.float32)
X = np.random.default_rng(0).normal(size=(3, 2, 8)).astype(np.float32) * MASK[:, None]
X[1, :, 2] = 0  # a step of zeros is data too
Y = np.eye(2)[[0, 1, 1]]

BOTH_WAYS = "{bidirectional: {lstm: 3}}"
SAME = "{conv1d: {n_out: 3, kernel_size: 3, convolution_mode: Same}}"
POOLED = "{global_pooling: AVG}, {output: 2}"


def chain(*layers, head=POOLED):
    return f"input: {{recurrent: 2}}, layers: [{', '.join([*layers, head])}]"


def graph(vertices):
    return f"inputs: {{x: {{recurrent: 2}}}}, vertices: {{{vertices}, out: {{output: 2}}}}, outputs: [out]"


REWRITTEN = {
    "bidirectional": chain(BOTH_WAYS),
    "stacked": chain(BOTH_WAYS, "{bidirectional: {mode: MUL, fwd: {graves_lstm: 3}}}"),
    "never_zero": chain("{bidirectional: {lstm: {n_out: 3, activation: sigmoid, gate_activation: hardsigmoid}}}"),
    "frozen": chain(f"{{frozen: {BOTH_WAYS}}}"),
    "convolutions": chain(SAME, SAME),
    "rows": chain("{dense: 3}", "{lstm: 3}", "{dropout: 0.8}", "{time_distributed: {dense: 3}}", "{batch_norm: {}}"),
    "mask_zero": chain("{lstm: 3}", f"{{mask_zero: {BOTH_WAYS}}}", head="{rnn_output: 2}"),
    "graph": graph(
        f"a: {BOTH_WAYS}, b: {SAME}, c: {{merge: {{}}, inputs: [x, b]}}, d: {{reverse_time_series: {{}}}}, "
        "e: {lstm: 2}, f: {last_time_step_vertex: {}}"
    ),
}
SOUND = {
    "forward": chain("{lstm: 3}"),
    "last_step": chain(f"{{last_time_step: {BOTH_WAYS}}}", head="{output: 2}"),
    "simple": chain("{bidirectional: {simple_rnn: 3}}"),
    "first_convolution": chain(SAME),
}
# With the layer that is named.
LEAKING = {
    "truncated": (chain("{conv1d: {n_out: 3, kernel_size: 3}}"), "layer 0"),
    "pooled": (chain("{lstm: 3}", "{pool1d: 2}"), "layer 1"),
    "mask_dropped": (chain("{mask_zero: {lstm: 3}}"), "layer 1"),
}


def text(layers):
    return f"--- {{seed: 1, activation: tanh, updater: {{adam: 0.1}}, {layers}}}"


def trained(layers):
    net = Network(netconf.loads(text(layers)))
    net.fit(X, Y, MASK, epochs=5)
    return net


def counted(y):
    """Outputs at padded steps mean nothing."""
    return y * MASK[:, None] if y.ndim == 3 else y
