"""The search for hyperparameters, on Optuna."""

from netconf_runtime.extras import needing

with needing("tune", "tuning"):
    from netconf_runtime.tuning.search import Best, Tuning
    from netconf_runtime.tuning.study import Result

__all__ = ["Best", "Result", "Tuning"]
