"""Runs probe inputs through an export and through netconf, and compares the outputs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf.plan import Step
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.probes import Unchecked, probes_for, reference
from netconf_runtime.export.row_probes import row_probes
from netconf_runtime.export.staging import staged
from netconf_runtime.export.targets import ExportTarget

TOLERANCE = 1e-4
"""Of the largest output, or of 1 if that is more."""
# A sensitive network is also allowed this many times the difference between netconf's own float32 and float64.
_ROUNDING = 8


@dataclass(frozen=True)
class Verdict:
    """The largest difference that `runtime` showed, or the reason why there was no check."""

    difference: float | None = None
    runtime: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        if self.difference is None:
            return f"not checked: {self.reason}"
        return f"checked with {self.runtime}: the largest difference is {self.difference:.2g}"


class _Gap(NamedTuple):
    step: Step
    size: float
    allowed: float


def verify(target: ExportTarget, job: Job, path: Path) -> Verdict:
    """Raises NetconfError for a mismatch."""
    try:
        with np.errstate(all="ignore"):
            probes = [] if job.encoding and target.takes == "rows" else probes_for(job)
            probes += row_probes(job, job.encoding) if job.encoding else ()
            gaps = list(_gaps(target, job, path, probes))
            if wrong := [gap for gap in gaps if gap.size > gap.allowed]:
                raise _mismatch(target, wrong[0], _first_wrong_step(target, job, path, probes))
    except Unchecked as reason:
        return Verdict(reason=str(reason))
    return Verdict(max(gap.size for gap in gaps), target.runtime + " on raw rows" * bool(job.encoding))


def _gaps(target: ExportTarget, job: Job, path: Path, probes: Sequence[Probe]) -> Iterator[_Gap]:
    for probe, results in zip(probes, target.load().run(job, path, probes), strict=True):
        single = reference(job, probe)
        gaps = list(_compared(job, results, single, single))
        if any(gap.size > gap.allowed for gap in gaps):  # only then is it worth the weights' copy in float64
            gaps = list(_compared(job, results, single, reference(job, probe, "float64")))
        yield from gaps


def _compared(job: Job, results: Sequence[Array], single: Sequence[Array], double: Sequence[Array]) -> Iterator[_Gap]:
    for name, found, wanted, exact in zip(job.plan.outputs, results, single, double, strict=True):
        if not np.isfinite(wanted).any():
            raise Unchecked("the network itself gives no finite output for the probe inputs")
        gap = _Gap(job.plan.step(name), _distance(found, wanted), _allowance(wanted, exact))
        if gap.size <= gap.allowed and (scaling := job.label_scaling(name)):
            # Labels that are tiny, or far from zero, would hide any fault, so the network's own units count too.
            arrays = found, wanted, exact, wanted + np.spacing(wanted)
            found, wanted, exact, rounded = (scaling.apply(np.asarray(y, np.float64)) for y in arrays)
            allowed = _allowance(wanted, exact) + _ROUNDING * _distance(rounded, wanted)
            if (size := _distance(found, wanted)) > allowed:
                gap = _Gap(gap.step, size, allowed)
        yield gap


def _allowance(wanted: Array, exact: Array) -> float:
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    rounding = np.abs(wanted - exact)[np.isfinite(wanted - exact)].max(initial=0)
    return float(TOLERANCE * scale + _ROUNDING * rounding)


def _distance(found: Array, wanted: Array) -> float:
    if np.shape(found) != wanted.shape:
        return math.inf
    differences = np.abs(found - wanted)[np.isfinite(wanted)]
    return float(np.where(np.isnan(differences), math.inf, differences).max(initial=0))


def _first_wrong_step(target: ExportTarget, job: Job, path: Path, probes: Sequence[Probe]) -> Step | None:
    opened = job.with_every_output()
    try:
        with staged(path) as draft:
            target.load().write(opened, draft)
            wrong = {gap.step.name for gap in _gaps(target, opened, draft, probes) if gap.size > gap.allowed}
    except (NetconfError, Unchecked):  # the mismatch itself is what the user must hear of
        return None
    return next((step for step in job.plan.steps if step.name in wrong), None)


def _mismatch(target: ExportTarget, gap: _Gap, first: Step | None) -> NetconfError:
    step = first or gap.step
    return error(
        "N324",
        f"the export differs from the network, first at {step.label}",
        notes=[f"with {target.runtime}, {gap.step.label} is off by {gap.size:.2g}, where {gap.allowed:.2g} is allowed"],
        help="nothing was written; please report this with the configuration",
        path=step.path,
    )
