"""Using a trained model: predictions for a data set, forecasts, and generated text."""

from netconf_runtime.inference.forecasts import forecast
from netconf_runtime.inference.generation import generate
from netconf_runtime.inference.tables import anomalies_csv, forecast_csv, predictions_csv

__all__ = ["anomalies_csv", "forecast", "forecast_csv", "generate", "predictions_csv"]
