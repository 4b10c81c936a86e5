"""Data sets: tables, sequences, series, text, images and arrays, read to suit a network."""

from netconf_runtime.data.dataset import DataSet, Minibatch
from netconf_runtime.data.inspection import DataDescription, check_data, describe_data
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.reading import read_data

__all__ = ["DataDescription", "DataOptions", "DataSet", "Minibatch", "check_data", "describe_data", "read_data"]
