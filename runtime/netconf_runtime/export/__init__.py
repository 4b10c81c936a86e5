"""Takes a trained network out of netconf: to ONNX, Keras, C, Java, plain weights or DL4J's own files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from netconf.diagnostics import Diagnostic, error, option, raise_errors
from netconf.files import StrPath, writing
from netconf.formats.exporting import changes_on_export, export_configuration, recipe_left_out
from netconf_runtime.archive import Archive, write_archive
from netconf_runtime.archive.writing import saving_changes
from netconf_runtime.export.checking import Verdict, verify
from netconf_runtime.export.extents import with_fixed_sizes, with_implied_features, with_stated_sizes
from netconf_runtime.export.job import Job, Shape
from netconf_runtime.export.pipeline import with_pipeline
from netconf_runtime.export.staging import publish, staged
from netconf_runtime.export.targets import MODEL_ZIP, TARGETS, ExportTarget, target_of
from netconf_runtime.network import Network
from netconf_runtime.training.saving import refuse_replacing_model

__all__ = ["TARGETS", "Report", "Verdict", "export"]


@dataclass(frozen=True)
class Report:
    files: tuple[Path, ...]
    verdict: Verdict
    notes: tuple[Diagnostic, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.notes), f"wrote {' and '.join(map(str, self.files))}", str(self.verdict)])


def export(
    net: Network | Archive,
    path: StrPath,
    *,
    masks: bool = False,
    streaming: bool = False,
    encoded: bool = False,
    package: str | None = None,
    normalizer: bool = True,
    input_shapes: Sequence[Shape] | None = None,
    check: bool = True,
    release: str | None = None,
    short: bool = False,
    force: bool = False,
) -> Report:
    """Write `net` in the format of the path's suffix, and check the result. After an error, no file has changed.

    ONNX, C and Java take the raw columns of a table's model, unless `encoded` asks for the network's own arrays.
    A Java class goes into `package`.

    The export computes `net.predict`, or `net.output` without the `normalizer`. With `masks` it also takes feature
    masks, and with `streaming` it takes and gives the recurrent state. `input_shapes` fixes lengths that the
    configuration leaves open: the shape of one example for each input, in DL4J's axes.

    DL4J's own formats take a `release`, and JSON and YAML may be in the `short` form. They can hold an `Archive`
    that netconf cannot run. Only with `force` does an export replace a file that netconf did not write.
    """
    output = Path(path)
    target = target_of(output)
    given = {"masks": masks, "streaming": streaming, "package": package, "release": release, "short": short}
    if target.module is None:
        given |= {"normalizer": not normalizer, "input_shapes": bool(input_shapes), "encoded": encoded}
    for keyword, is_set in given.items():
        if is_set and keyword not in target.options:
            raise error("N321", f"{option(keyword)} does not apply to {target.name}", help="leave it out")
    if short and release:
        raise error("N321", "the short form belongs to no release", help=f"leave out {option('release')}")
    if target.module is None:
        return _export_own(net, output, target, release, short, force)
    net = net if isinstance(net, Network) else Network.from_archive(replace(net, updater_state=None), "numpy")
    job = Job.of(net, input_shapes, normalizer, masks, streaming)
    if input_shapes is None:
        job = with_stated_sizes(job, fixes_images=target.needs_fixed_sizes)
    job, writer = replace(job, package=package), target.load()
    job, notes = with_fixed_sizes(job) if target.needs_fixed_sizes else (with_implied_features(job), [])
    job, stated = with_pipeline(job, net, target, encoded)
    notes += stated
    with staged(output) as draft:
        with writing(draft):
            notes += writer.write(job, draft) or ()
        raise_errors(notes)
        verdict = verify(target, job, draft) if check else Verdict(reason="the check was turned off")
        return Report(publish(draft, output, None if force else target.mark), verdict, tuple(notes))


def _export_own(
    net: Network | Archive, output: Path, target: ExportTarget, release: str | None, short: bool, force: bool
) -> Report:
    verdict = Verdict(reason="DL4J's own formats need no translation")
    if target is not MODEL_ZIP:
        changes = changes_on_export(net.config, release, short) + ([] if short else recipe_left_out(net.config))
        export_configuration(net.config, output, release, short, force)
        return Report((output,), verdict, tuple(changes))
    archive = net.to_archive() if isinstance(net, Network) else net
    changes = saving_changes(archive, release)
    if not force:
        refuse_replacing_model(output, by=net)
    if (difference := write_archive(output, archive, release)) is not None:
        verdict = Verdict(difference, "the model read back")
    return Report((output,), verdict, tuple(changes))
