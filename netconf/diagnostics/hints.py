"""Remedies for names that people bring from other libraries, where the nearest of netconf's names would mislead."""

from netconf.diagnostics.spelling import loose

_RATE = "the rate belongs to the updater, as in `updater: {adam: 0.01}`"
# By what was looked for: a family of classes, or a field. Several spellings may share a remedy.
_HINTS = {
    "layer": {
        "flatten": "remove it: an image is flattened for a dense or output layer",
        "linear fc": "did you mean `dense`?",
        "rnn": "did you mean `simple_rnn`?",
        "maxpool maxpool2d maxpooling maxpooling2d": "did you mean `pool2d`? It takes the maximum by default",
        "avgpool avgpool2d averagepooling2d": "write `pool2d: {kernel_size: 2, pooling_type: avg}`",
        "relu leakyrelu tanh sigmoid softmax": "name an activation in a layer, as in `activation: relu`",
        "type class": "start the entry with the layer's name, as in `dense: {n_out: 8}`",
        "add sum": "write `{element_wise: add, inputs: [a, b]}` in a graph",
        "concat concatenate": "write `{merge: {}, inputs: [a, b]}` in a graph",
    },
    "activation": {"linear none": "did you mean `identity`?"},
    "initializer": {
        "he henormal kaiming": "did you mean `relu`?",
        "heuniform": "did you mean `relu_uniform`?",
        "glorot glorotnormal": "did you mean `xavier`?",
        "glorotuniform": "did you mean `xavier_uniform`?",
    },
    "loss": {
        "meansquarederror": "did you mean `mse`?",
        "crossentropy categoricalcrossentropy": "did you mean `mcxent`? For yes or no it is `xent`",
        "binarycrossentropy bce": "did you mean `xent`?",
    },
    "updater": {"none": "did you mean `noop`?", "momentum": "did you mean `nesterovs`?"},
}
# A field's remedy is offered only by a class that has the field which it names.
_FIELDS = {
    "filters neurons size": ("n_out", "did you mean `n_out`?"),
    "optimizer optimiser": ("updater", "did you mean `updater`?"),
    "lr learningrate": ("updater", _RATE),
    "lr": ("learning_rate", "did you mean `learning_rate`?"),
    "input": ("n_in", "a size goes in `n_in`, and what a vertex reads in `inputs`"),
    "loss": ("layers", "the loss belongs to the output layer, as in `output: {n_out: 3, loss: mcxent}`"),
    "learningrate": ("rho", "remove it: AdaDelta has no rate"),
    "lstm gru graveslstm simplernn": ("fwd", "with more fields, write `{fwd: {lstm: 20}, mode: add}`"),
    "iterations": ("seed", "remove it: each batch makes one update, so train for that many times the epochs"),
    "backprop pretrain": ("seed", "remove it: `fit` always backpropagates, and pretraining is asked for there"),
    "momentum": ("updater", "it belongs to the updater, as in `updater: {nesterovs: {momentum: 0.9}}`"),
    "epochs batchsize": ("training", "it belongs in `training`, as in `training: {epochs: 20, batch_size: 64}`"),
}


def for_class(family: str, name: str) -> str | None:
    return next((hint for names, hint in _HINTS.get(family, {}).items() if loose(name) in names.split()), None)


def for_field(name: str, fields: list[str]) -> str | None:
    fitting = (hint for names, (field, hint) in _FIELDS.items() if loose(name) in names.split() and field in fields)
    return next(fitting, None)


def for_value(field: str, value: object) -> str | None:
    if loose(field) == "padding" and value in ("same", "valid"):
        return f"write `convolution_mode: {'same' if value == 'same' else 'truncate'}` in its place"
    if loose(field) == "learningrate" and isinstance(value, dict):
        return "a schedule goes in `learning_rate_schedule`"
    return None
