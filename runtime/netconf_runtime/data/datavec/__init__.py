"""DataVec's TransformProcess and Schema as a pipeline, and a pipeline as a TransformProcess."""

from netconf_runtime.data.datavec.reading import read_pipeline
from netconf_runtime.data.datavec.writing import transform_process

__all__ = ["read_pipeline", "transform_process"]
