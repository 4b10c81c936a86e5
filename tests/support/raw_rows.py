"""Models with given columns, and their exports run on raw cells."""

from dataclasses import replace

import numpy as np

import netconf
from netconf.pipeline.columns import Category
from netconf_runtime import Network
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.export.extents import with_fixed_sizes
from netconf_runtime.export.job import Job
from netconf_runtime.export.pipeline import with_pipeline
from netconf_runtime.export.row_probes import probe_of
from netconf_runtime.export.targets import target_of

CLASSES = Category(name="kind", categories=("no", 'y"e*/s\\u000a??/'))


def model_of(*columns, kind="table", text=None, labels=(CLASSES,)):
    """Its weights are those of its seed."""
    width = sum(column.width for column in columns)
    net = Network(netconf.loads(text or f"input: {width}\nseed: 1\nlayers: [{{output: 2}}]"), "reference")
    net.metadata = Metadata(features=columns, labels=labels, layout=DataLayout(kind))
    return net


def run_export(net, path, cells, package=None, steps=1):
    """The outputs of an exported file for each column's cells, which are text."""
    target = target_of(path)
    job, _ = with_fixed_sizes(Job.of(net, None, normalizer=True, masks=False, streaming=False))
    job, _ = with_pipeline(replace(job, package=package), net, target, encoded=False)
    probe = probe_of(job.encoding, [cells[column.name] for column in job.encoding.columns], steps)
    return target.load().run(job, path, [probe])[0]


def predicted(model, data):
    """The numbers among a model's predictions, as a matrix."""
    return np.column_stack([values for name, values in model.predict(data).items() if name != "class"])
