"""A model zip as a whole, and reading one: its entries are checked against the plan of its configuration."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, wording
from netconf.files import StrPath
from netconf.formats import Release, load, locate, source_release
from netconf.formats.file_kinds import DL4J_MODEL, naming_the_kind
from netconf.formats.upgrade.local import order_bound, with_images_transposed
from netconf.network import Configuration
from netconf.plan import Plan
from netconf_runtime.archive import entries, releases
from netconf_runtime.archive.faults import fault_warnings
from netconf_runtime.archive.metadata import VERSION, Metadata, MetadataFile, unpack_entry
from netconf_runtime.archive.normalizer import JAVA_OBJECT, unpack_normalizer
from netconf_runtime.archive.normalizer_files import NormalizerFiles, read_normalizer
from netconf_runtime.archive.recipes import require_same_columns
from netconf_runtime.archive.variances import convert_variances, shift_by_eps
from netconf_runtime.normalizers import Normalizer

Vector = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Archive:
    """The vectors are flat, float32 or float64, and in the layout of DL4J 1.0.0-M2.1."""

    config: Configuration
    params: Vector
    updater_state: Vector | None = None
    normalizer: Normalizer | None = None
    metadata: Metadata = field(default_factory=Metadata)
    notes: tuple[Diagnostic, ...] = ()  # what reading skipped or assumed

    def with_config(self, config: Configuration) -> "Archive":
        """The same weights under changed settings. The notes say what could not be kept.

        The updater's state is kept unless its layout changes, and the random generator unless the seed does.
        """
        if not same_shapes(self.config, config):
            remedy = f"resize layers with {wording(python='`Network.transfer`', command='`netconf fit`')}"
            raise error("N603", "the changed configuration needs weights of other shapes", help=remedy)
        require_same_columns(self.metadata, self.config, config)
        before, after = plan_of(self.config), plan_of(config)
        params, state, notes = self.params.copy(), self.updater_state, list[Diagnostic]()
        convert_variances(before, after, params)
        if state is not None and after.state_layout != before.state_layout:
            state = None
            notes.append(Diagnostic("N303", "note", "the updater state was dropped, since the updaters have changed"))
        metadata = self.metadata if after.seed == before.seed else replace(self.metadata, random_state=None)
        return Archive(config, params, state, self.normalizer, metadata, tuple(notes))


def same_shapes(one: Configuration, other: Configuration) -> bool:
    """Whether the weights of one configuration fit the other as they are."""
    first, second = ([spec.shape for link in each.links() for spec in link.specs()] for each in (one, other))
    return first == second


def read_archive(
    path: StrPath,
    *,
    written_by: str | None = None,
    normalizer: NormalizerFiles | None = None,
    updater_state: bool = True,
) -> Archive:
    """`written_by` names the release that saved the zip, where its weights depend on that and it does not show it.

    `normalizer` names the files of one that was saved apart. It takes the place of any in the zip.
    The `updater_state`, often two thirds of the file, is needed only to train on.
    """
    with naming_the_kind([path], wanted=[DL4J_MODEL]), entries.open_zip(path) as file:
        found = entries.read_contents(path, file, updater_state)
    if not normalizer:
        return from_entries(path, load(path), found, written_by)
    found.others.pop(entries.NORMALIZER, None)
    archive = from_entries(path, load(path), found, written_by)
    return replace(archive, normalizer=read_normalizer(normalizer, plan_of(archive.config)))


def from_entries(path: StrPath, config: Configuration, contents: entries.Contents, written_by: str | None) -> Archive:
    """The model in the entries of a zip, whose configuration has been read."""
    is_beta7 = None if written_by is None else releases.names_beta7(written_by)
    location = Location(os.fspath(path))
    plan, origin, release = plan_of(config), config.origin, source_release(config)
    stored, state, found = contents
    params = np.zeros(0, np.float32) if stored is None else stored.ravel()
    state = None if state is None else state.ravel()
    notes = list(_skipped(found, location))
    places = releases.state_with_frozen(config, plan, release)
    if state is not None and places is not None and places.size == state.size:
        state = state[np.argsort(places)[np.count_nonzero(places < 0) :]]
    if state is not None and state.size != plan.state_size and release < Release.M2_1:
        message = f"the updater state has {state.size:,} values where today's updaters take {plan.state_size:,}"
        notes.append(Diagnostic("N604", "warning", message, help="training starts it afresh", location=location))
        state = None
    if release <= Release.V0_7:
        params = releases.with_visible_biases(plan, params)
    check_sizes(plan, params, state, location)
    if state is not None and state.size and release <= Release.V0_8:
        state = releases.regroup_state(plan, state, to_old=False)
    if release <= Release.BETA:
        shift_by_eps(plan, params, to_old=False)
    if release <= Release.BETA2:
        releases.reorder_depthwise(plan, params, state, to_old=False)
    with entries.parsing(path, entries.METADATA):
        own = unpack_entry(found[entries.METADATA]) if entries.METADATA in found else MetadataFile(VERSION, Metadata())
    # Vectors are rows up to M2.
    may_be_old, by_dl4j = stored is not None and stored.ndim == 2, origin.source.saved_by_dl4j
    has_conv1d = may_be_old and releases.conv1d_weights(plan)
    if has_conv1d and releases.precedes_m1(origin, is_beta7, "Conv1D", location):
        releases.reorder_conv1d(plan, params, state, to_old=False)
    has_local = may_be_old and any(order_bound(config))
    if has_local and releases.precedes_m1(origin, is_beta7, "LocallyConnected2D", location):
        config = config if origin.precedes_m1 else with_images_transposed(config)  # `load` does it where it can tell
        releases.transpose_local_kernels(config, plan, params, state)
    if by_dl4j:
        notes += fault_warnings(config, plan)

    with entries.parsing(path, entries.NORMALIZER):
        normalizer = unpack_normalizer(found[entries.NORMALIZER]) if entries.NORMALIZER in found else None
    if normalizer:
        normalizer = normalizer.on_axes(own.normalizer_axes)
        del found[entries.NORMALIZER]
    elif entries.NORMALIZER in found:
        message = "normalizer.bin is skipped: only Java can read it"
        remedy = "scale the inputs yourself, or save it again with DL4J's NormalizerSerializer"
        notes.append(Diagnostic("N604", "warning", message, help=remedy, location=location))
    others = {name: data for name, data in found.items() if name not in entries.REWRITTEN}
    saved_by = releases.saving_release(origin, may_be_old, written_by)
    home = own.metadata.release or (saved_by.label if saved_by < Release.M2_1 else None)
    metadata = replace(own.metadata, release=home, other_entries=others)
    return Archive(config, params, state, normalizer, metadata, tuple(notes))


def plan_of(config: Configuration) -> Plan:
    try:
        return Plan.of(config)
    except NetconfError as problem:
        raise NetconfError(*locate(config, problem.diagnostics)) from None


def check_sizes(plan: Plan, params: Vector, state: Vector | None, location: Location) -> None:
    for name, vector, wanted in (
        (entries.COEFFICIENTS, params, plan.size),
        (entries.UPDATER_STATE, state, plan.state_size),
    ):
        if vector is not None and vector.size != wanted:
            raise error(
                "N603",
                f"{name} holds {vector.size:,} values, but the configuration needs {wanted:,}",
                help="restore the configuration with which these values were trained; only `fit` can resize a layer",
                location=location,
            )


def _skipped(found: dict[str, bytes], location: Location) -> Iterator[Diagnostic]:
    for name, data in found.items():
        if data.startswith(JAVA_OBJECT) and name != entries.NORMALIZER:
            effect = (
                "training starts the updater afresh" if name == entries.JAVA_UPDATER else "saving keeps it as it is"
            )
            message = f"{name} is skipped: it is a serialized Java object"
            yield Diagnostic("N604", "note", message, (), (effect,), location=location)
