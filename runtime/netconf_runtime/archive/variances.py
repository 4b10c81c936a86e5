"""Batch normalization stores either the variance or log10 of the deviation, in the same place of the flat vector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netconf.layers.normalization import BatchNormalization
from netconf.plan import Plan


def store_variances(plan: Plan, params: NDArray[Any]) -> None:
    """In place. Up to beta3, DL4J knows only the variance."""
    for param in plan.params:
        if param.name == "log10stdev":
            params[param.slice] = 100 ** params[param.slice]


def shift_by_eps(plan: Plan, params: NDArray[Any], *, to_old: bool) -> None:
    """In place. Up to 1.0.0-beta, `eps` went into the stored variance in training, and was not added in prediction."""
    for param in plan.params:
        if param.name in ("var", "log10stdev"):  # by now a variance either way
            (eps,) = (part.eps for _, part in plan.step(param.step).node.walk() if isinstance(part, BatchNormalization))
            params[param.slice] = np.maximum(params[param.slice] + (eps if to_old else -eps), 0)


def convert_variances(before: Plan, after: Plan, params: NDArray[Any]) -> None:
    """In place, wherever `use_log_std` differs between two plans of the same shapes."""
    for old, new in zip(before.params, after.params, strict=True):
        if {old.name, new.name} == {"var", "log10stdev"}:
            values, least = params[old.slice], np.finfo(params.dtype).tiny
            params[new.slice] = 100**values if new.name == "var" else np.log10(np.maximum(values, least)) / 2
