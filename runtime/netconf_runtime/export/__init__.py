"""Takes a trained network out of netconf: to ONNX, Keras, C, Java or plain weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netconf.diagnostics import Diagnostic, error, raise_errors
from netconf.files import StrPath, writing
from netconf_runtime.export.checking import Verdict, verify
from netconf_runtime.export.extents import with_fixed_sizes, with_implied_features, with_stated_sizes
from netconf_runtime.export.job import Job, Shape
from netconf_runtime.export.staging import publish, staged
from netconf_runtime.export.targets import target_of

if TYPE_CHECKING:
    from netconf_runtime import Network

__all__ = ["Report", "Verdict", "export"]


@dataclass(frozen=True)
class Report:
    files: tuple[Path, ...]
    verdict: Verdict
    notes: tuple[Diagnostic, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.notes), f"wrote {' and '.join(map(str, self.files))}", str(self.verdict)])


def export(
    net: "Network",
    path: StrPath,
    *,
    masks: bool = False,
    streaming: bool = False,
    normalizer: bool = True,
    input_shapes: Sequence[Shape] | None = None,
    check: bool = True,
    force: bool = False,
) -> Report:
    """Write `net` in the format of the path's suffix, and check the result. After an error, no file has changed.

    The export computes `net.predict`, or `net.output` without the `normalizer`. With `masks` it also takes feature
    masks, and with `streaming` it takes and gives the recurrent state. `input_shapes` fixes lengths that the
    configuration leaves open: the shape of one example for each input, in DL4J's axes. Only with `force`
    does it replace a file that netconf did not write.
    """
    output = Path(path)
    target = target_of(output)
    for option, is_set in {"masks": masks, "streaming": streaming}.items():
        if is_set and option not in target.options:
            raise error("N321", f"the option `{option}` does not apply to {target.name}", help="leave it out")
    job = Job.of(net, input_shapes, normalizer, masks, streaming)
    if input_shapes is None:
        job = with_stated_sizes(job, fixes_images=target.needs_fixed_sizes)
    writer = target.load()
    job, notes = with_fixed_sizes(job) if target.needs_fixed_sizes else (with_implied_features(job), [])
    with staged(output) as draft:
        with writing(draft):
            notes += writer.write(job, draft) or ()
        raise_errors(notes)
        verdict = verify(target, job, draft) if check else Verdict(reason="the check was turned off")
        return Report(publish(draft, output, None if force else target.mark), verdict, tuple(notes))
