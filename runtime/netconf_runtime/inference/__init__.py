"""Using a trained model: predictions for a data set, forecasts, and generated text."""

from netconf_runtime.inference.forecasts import forecast
from netconf_runtime.inference.generation import generate

__all__ = ["forecast", "generate"]
