"""Data sets: tables, sequences, series, text, images and arrays, read to suit a network."""

from netconf_runtime.data.dataset import Batch, DataSet
from netconf_runtime.data.inspection import Description, check_data, describe_data
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.reading import read_data

__all__ = ["Batch", "DataOptions", "DataSet", "Description", "check_data", "describe_data", "read_data"]
