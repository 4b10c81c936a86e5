"""Writing a model zip for a release of DL4J."""

import io
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, once_each
from netconf.files import StrPath
from netconf.formats import NATIVE, Release, dumps, target_release
from netconf.formats.exporting import changes_on_export
from netconf.formats.reading import read
from netconf.formats.short_form.condensing import condensed
from netconf.formats.source import TRAINED, from_zip
from netconf.layers import Bidirectional, LastTimeStep
from netconf.network import Configuration
from netconf.padding import for_padded_batches, release_warnings
from netconf.plan import Plan
from netconf.updaters import AdaBelief
from netconf_runtime.archive import entries, releases
from netconf_runtime.archive.metadata import VERSION, MetadataFile, pack_entry
from netconf_runtime.archive.model import Archive, check_sizes, from_entries, plan_of
from netconf_runtime.archive.nd4j import PackedVector
from netconf_runtime.archive.normalizer import pack_normalizer
from netconf_runtime.archive.padded import moved_into
from netconf_runtime.archive.variances import shift_by_eps, store_variances


def write_archive(path: StrPath, archive: Archive, release: str | None = None) -> float | None:
    """Writes for `release`, or else for the one that the model came from, or else for 1.0.0-M2.1.

    Before a zip for a release of DL4J is put in place, it is read back and its predictions are compared with the
    model's. This gives the largest difference, or None if there was no check. The release `NATIVE`, which is M2.1's
    format with netconf's own layers, needs neither conversion nor check.
    """
    release = release_for(archive, release)
    written, difference = _checked_entries(path, archive, release)
    entries.write_entries(path, written)
    return difference


def release_for(archive: Archive, release: str | None) -> str:
    return release or archive.metadata.release or NATIVE


def stored_name(release: str) -> str | None:
    """How a model remembers a release. M2.1 needs no mention."""
    target = target_release(release)
    return target.label if target < Release.M2_1 else None


def require_savable(archive: Archive, release: str | None = None) -> list[Diagnostic]:
    """Raises now, before any training, what `write_archive` would. Warns where the release trains otherwise."""
    if (release := release_for(archive, release)) == NATIVE:
        return []
    _checked_entries("the model", archive, release)
    return once_each(change for change in saving_changes(archive, release) if change.code == "N304")


def saving_changes(archive: Archive, release: str | None = None) -> list[Diagnostic]:
    """Notes on what a save converts, and warnings where its release will train otherwise or mishandle padding."""
    release = release_for(archive, release)
    config = releases.with_former_local_order(archive.config, target_release(release))
    changes = changes_on_export(config, release, is_home=_is_home(archive, release))
    return changes + (release_warnings(release) if archive.metadata.padded else [])


def _is_home(archive: Archive, release: str) -> bool:
    return target_release(release).label == archive.metadata.release


def _checked_entries(path: StrPath, archive: Archive, release: str) -> tuple[Mapping[str, entries.Entry], float | None]:
    written = _entries(path, archive, release)
    if release == NATIVE:
        return written, None
    from netconf_runtime.archive.checking import compare  # it brings the engine with it

    # What DL4J will see, without the network as it was trained.
    seen = {name: data for name, data in written.items() if not name.startswith(TRAINED)}
    entries.pack_entries(draft := io.BytesIO(), seen)
    with zipfile.ZipFile(draft) as file:
        contents = entries.read_contents(path, file)
    copy = from_entries(path, read(from_zip(draft, os.fspath(path))).sound(), contents, None)
    return written, compare(archive, copy, target_release(release))


def _entries(path: StrPath, archive: Archive, release: str) -> dict[str, entries.Entry]:
    target, metadata, normalizer = target_release(release), archive.metadata, archive.normalizer
    written = _network_entries(path, archive, release)
    if metadata.padded and (form := for_padded_batches(archive.config).config) is not archive.config:
        params = moved_into(plan_of(form), plan_of(archive.config), archive.params)
        with suppress(NetconfError):  # an old release may lack the form's layers: see `saving_warnings`
            written = entries.with_trained(
                _network_entries(path, Archive(form, params, metadata=metadata), release), written
            )
    if normalizer:
        if target < Release.BETA2:
            normalizer = releases.without_pixel_scaling(normalizer, plan_of(archive.config))
        with entries.parsing(path, entries.NORMALIZER):
            written[entries.NORMALIZER] = pack_normalizer(normalizer, releases.header_for(target))
    written_for = stored_name(release)
    if release != NATIVE:  # a checkpoint still remembers where the model is to go
        metadata = replace(metadata, release=written_for)
    input_types = tuple(kind.to_data() for kind in archive.config.input_types or ())
    own = MetadataFile(
        VERSION,
        metadata,
        normalizer.axes if normalizer else (),
        input_types,
        condensed(archive.config.recipe),
        written_for,
    )
    written[entries.METADATA] = pack_entry(own)
    return written | {name: data for name, data in metadata.other_entries.items() if name not in written}


def _network_entries(path: StrPath, archive: Archive, release: str) -> dict[str, entries.Entry]:
    """The configuration and the vectors."""
    target, plan = target_release(release), plan_of(archive.config)
    params, state = archive.params, archive.updater_state
    state = None if state is None or not state.size else state
    check_sizes(plan, params, state, Location(os.fspath(path)))
    config = releases.with_former_local_order(archive.config, target)
    written: dict[str, entries.Entry] = {
        entries.CONFIGURATION: dumps(config, "json", release, is_home=_is_home(archive, release)).encode()
    }

    header, is_old = releases.header_for(target), target < Release.M2_1
    if target <= Release.BETA7:
        params, state = params.copy(), None if state is None else state.copy()
        releases.reorder_conv1d(plan, params, state, to_old=True)
        releases.transpose_local_kernels(config, plan, params, state)
    if target <= Release.BETA3:
        store_variances(plan, params)
    if target <= Release.BETA2:
        releases.reorder_depthwise(plan, params, state, to_old=True)
    if target <= Release.BETA:
        shift_by_eps(plan, params, to_old=True)
    if state is not None and (places := releases.state_with_frozen(archive.config, plan, target)) is not None:
        state = np.append(state, 0)[places]
    if target <= Release.V0_8 and state is not None:
        state = releases.regroup_state(plan, state, to_old=True)
    if target <= Release.V0_6 and (params := releases.without_visible_biases(plan, params)).size != plan.size:
        state = None

    if params.size:
        written[entries.COEFFICIENTS] = PackedVector(params, header, as_row=is_old)
    else:
        written |= {entries.COEFFICIENTS: b"", entries.NO_PARAMS: b""}
    if state is not None:
        state_name = entries.UPDATER_STATE if _dl4j_loads_state(archive.config, plan) else entries.OWN_UPDATER_STATE
        written[state_name] = PackedVector(state.astype(params.dtype, copy=False), header, as_row=is_old)
    return written


def _dl4j_loads_state(config: Configuration, plan: Plan) -> bool:
    """Whether DL4J can load this model's updater state. If not, a zip that holds the state fails to load."""
    return not (
        any(isinstance(block.updater, AdaBelief) for block in plan.blocks)
        or any(isinstance(part, Bidirectional) and isinstance(part.fwd, LastTimeStep) for _, part in config.walk())
    )
