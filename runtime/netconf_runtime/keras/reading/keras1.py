"""The architecture of Keras 1, in the words of Keras 2."""

from contextlib import suppress
from typing import Any

from netconf_runtime.draft.conversion import MALFORMED
from netconf_runtime.keras.model import MODELS, Config

_CLASSES = {
    **{f"{prefix}Convolution{rank}D": f"Conv{rank}D" for prefix in ("", "Atrous") for rank in (1, 2, 3)},
    "SeparableConvolution2D": "SeparableConv2D",
    "TimeDistributedDense": "Dense",
}
_MERGES = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum", "concat": "Concatenate", "dot": "Dot"}
_SETTINGS = {
    "bias": "use_bias",
    "nb_filter": "filters",
    "filter_length": "kernel_size",
    "pool_length": "pool_size",
    "border_mode": "padding",
    **dict.fromkeys(["subsample", "subsample_length", "stride"], "strides"),
    "atrous_rate": "dilation_rate",
    "length": "size",
    "p": "rate",
    "sigma": "stddev",
    "inner_activation": "recurrent_activation",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
}
_DROPPED = "init", "inner_init", "forget_bias_init", "consume_less", "input_dtype", "input_length", "sparse"
_ARRAYS = {"W": "kernel", "U": "recurrent", "b": "bias"}


def is_unversioned(data: Any) -> bool:
    """Whether the settings show Keras 1.0, which wrote no version."""
    with suppress(*MALFORMED):
        layers = data["config"] if isinstance(data["config"], list) else data["config"]["layers"]
        return any({"nb_filter", "W_regularizer"} & layer["config"].keys() for layer in layers)
    return False


def upgraded(layer: Config) -> dict[str, Any]:
    kind, config = _CLASSES.get(layer["class_name"]) or str(layer["class_name"]), layer["config"]
    if kind in MODELS:
        config = {"layers": config, "name": layer.get("name", "model")} if isinstance(config, list) else config
        return {**layer, "config": {**config, "layers": [*map(upgraded, config["layers"])]}}
    if kind == "Merge" and config["mode"] in _MERGES and "layers" not in config:
        kind = _MERGES[config["mode"]]
        axes = {"Concatenate": {"axis": config.get("concat_axis", -1)}, "Dot": {"axes": config.get("dot_axes", -1)}}
        return {**layer, "class_name": kind, "config": {"name": config["name"], **axes.get(kind, {})}}
    return {**layer, "class_name": kind, "config": _settings(kind, config)}


def _settings(kind: str, old: Config) -> dict[str, Any]:
    config = {_SETTINGS.get(key, key): value for key, value in old.items() if key not in _DROPPED}
    if kind == "Embedding":
        config.pop("dropout", None)
    else:
        config.pop("input_dim", None)
        config |= {"units": config.pop("output_dim")} if "output_dim" in config else {}
    if lengths := [
        config.pop(key) for key in ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3") if key in old
    ]:
        config["kernel_size"] = lengths
    if "dim_ordering" in old:
        config["data_format"] = {"th": "channels_first", "tf": "channels_last"}[config.pop("dim_ordering")]
    if config.get("mode") == 0:  # the others normalize by each batch's own statistics
        del config["mode"]
    if kind.startswith("ZeroPadding"):
        margins = [old["padding"]] if isinstance(old["padding"], int) else old["padding"]
        config["padding"] = [[each, each] for each in margins] if len(margins) == int(kind[-2]) else margins
    if "layer" in old:
        config["layer"] = upgraded(old["layer"])
    for letter, array in _ARRAYS.items():
        array = "embeddings" if kind == "Embedding" else array
        if f"{letter}_regularizer" in old:
            penalty, limit = config.pop(f"{letter}_regularizer"), config.pop(f"{letter}_constraint", None)
            config[f"{array}_regularizer"] = penalty and {"class_name": "L1L2", "config": penalty}
            config[f"{array}_constraint"] = limit and {
                "class_name": limit["name"],
                "config": {**limit, "max_value": limit.get("m")},
            }
    return config
