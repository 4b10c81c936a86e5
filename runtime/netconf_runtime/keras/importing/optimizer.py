"""The optimizer, as `compile` stated it."""

from typing import Any

from netconf import updaters
from netconf.builder.settings import Settings
from netconf_runtime.keras.correspondence.training import CLIPPING, updater_from_keras
from netconf_runtime.keras.importing.draft import KerasDraft
from netconf_runtime.keras.model import Config, named

_KERAS_DEFAULT = {"class_name": "RMSprop", "config": {"learning_rate": 1e-3, "rho": 0.9, "epsilon": 1e-7}}
_LEFT_OUT = "use_ema", "centered", "gradient_accumulation_steps"


def stored_optimizer(draft: KerasDraft) -> tuple[str, Config]:
    training = draft.model.training
    stored = training.get("optimizer") or training.get("optimizer_config")
    if not isinstance(stored, dict):
        draft.remark("N815", "note", "the file states no optimizer, so it is Keras's default, RMSprop at 0.001")
        stored = _KERAS_DEFAULT
    name, config = named(stored)
    if "inner_optimizer" in config:  # mixed precision
        name, config = named(config["inner_optimizer"])
    return name.removeprefix("Custom>"), config  # as Keras 2.11 to 2.15 register their own


def network_settings(draft: KerasDraft, name: str, optimizer: Config) -> Settings:
    updater = updater_from_keras(name, optimizer, draft.trains_differently)
    if updater is None:
        draft.trains_differently(f"DL4J has no optimizer like {name}, so Adam at 0.001 takes its place")
    fields: dict[str, Any] = {"updater": updater or updaters.Adam(), "data_type": _data_type(draft)}
    for key, normalization in CLIPPING.items():
        if optimizer.get(key):
            fields |= {"gradient_normalization": normalization, "gradient_normalization_threshold": optimizer[key]}
    if optimizer.get("global_clipnorm"):
        draft.trains_differently("`global_clipnorm` becomes the same limit on each layer")
    if decay := optimizer.get("weight_decay"):
        fields |= {"weight_decay": decay, "weight_decay_bias": decay}
    for key in (*_LEFT_OUT, *["momentum"] * (name == "RMSprop")):
        if optimizer.get(key):
            draft.trains_differently(f"DL4J has nothing like the optimizer's `{key}`")
    return Settings(**fields)


def _data_type(draft: KerasDraft) -> str:
    if any("float16" in str(call.config.get("dtype")) for call in draft.model.calls):
        message = "Keras computes in half precision and netconf in float32, so outputs differ from the third digit on"
        draft.remark("N817", "warning", message)
    return "DOUBLE" if all("float64" in str(call.config.get("dtype")) for call in draft.model.calls) else "FLOAT"
