"""Runs exported files as their users would, and holds the results against DL4J's recordings."""

import shutil
import subprocess

import numpy as np
import pytest

from netconf import NetconfError
from netconf_runtime.export import export
from netconf_runtime.export.extents import with_fixed_sizes
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.targets import target_of
from support import golden, records

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
GOLDEN = "core", "layers", "graph"
RELEASES = "releases/0.9.1", "releases/1.0.0-beta2", "releases/1.0.0-beta7"

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
needs_jdk = pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")


def recorded(*folders):
    """Each model of these folders, with the path of its record."""
    return [(model, model.with_suffix(".npz")) for model in golden.models(*folders)]


def corpus(shared):
    expected = sorted((shared / "corpus/expected").glob("*.npz"))
    return [(shared / "corpus/models" / record.stem, record) for record in expected]


def inputs_of(net, record):
    """In the shapes that the network states. DL4J also takes an image where that is a flat row."""
    arrays = [record[f"x{index}"].astype(np.float32) for index in range(len(net.plan.inputs))]
    flat = [len(source.type.shape) == 1 for source in net.plan.inputs]
    return [x.reshape(len(x), -1) if is_flat else x for x, is_flat in zip(arrays, flat, strict=True)]


def assert_recorded_outputs(outputs, record):
    """Within 1e-4, or that share of outputs that are larger than 1. Outputs at padded steps mean nothing."""
    for index, y in enumerate(outputs):
        wanted, mask = record[f"y{index}"], record.get("feature_mask")
        if mask is not None and y.ndim == 3:
            y, wanted = y * mask[:, None], wanted * mask[:, None]
        assert y.shape == wanted.shape
        np.testing.assert_allclose(y, wanted, rtol=0, atol=1e-4 * max(1, np.abs(wanted).max()), equal_nan=False)


def checked(net, path, **options):
    report = export(net, path, **options)
    assert report.verdict.difference is not None, report
    return report


def codes(failure):
    return [diagnostic.code for diagnostic in failure.value.diagnostics]


def compile_strictly(source, *more):
    subprocess.run(["gcc", *STRICT, source.name, *more], cwd=source.parent, check=True)


def code_gives_the_record(net, record, path):
    """Exports C or Java and runs it on the record's inputs. False if the network is refused."""
    sources, inputs = net.plan.inputs, inputs_of(net, record)
    shapes = [x.shape[1:] if x.ndim > 3 else source.type.shape for source, x in zip(sources, inputs, strict=True)]
    try:
        export(net, path, normalizer=False, input_shapes=shapes, check=False)
    except NetconfError as refusal:
        assert {diagnostic.code for diagnostic in refusal.diagnostics} == {"N323"}  # noqa: PT017
        return False
    job, _ = with_fixed_sizes(Job.of(net, shapes, normalizer=False, masks=False, streaming=False))
    if "feature_mask" not in record:
        (outputs,) = target_of(path).load().run(job, path, [Probe(inputs, [None] * len(inputs))])
        assert_recorded_outputs(outputs, record)
        return True
    # The code takes no padding, so each example goes alone.
    kept = [np.flatnonzero(row) for row in record["feature_mask"]]
    probes = [Probe([x[[index]][..., steps] for x in inputs], [None] * len(inputs)) for index, steps in enumerate(kept)]
    for index, outputs in enumerate(target_of(path).load().run(job, path, probes)):
        wanted = np.atleast_2d(records.numbered(record, "y"))[[index]]
        assert_recorded_outputs(outputs, {"y0": wanted[..., kept[index]] if wanted.ndim == 3 else wanted})
    return True
