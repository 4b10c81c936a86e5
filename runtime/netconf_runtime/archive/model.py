"""A model zip as a whole: its entries checked against the plan of its configuration."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netconf.diagnostics import Diagnostic, Location, NetconfError, error, wording
from netconf.files import StrPath
from netconf.formats import NATIVE, Release, load, locate, source_release, target_release
from netconf.formats.file_kinds import DL4J_MODEL, naming_the_kind
from netconf.formats.short_form.condensing import condensed
from netconf.formats.upgrade.local import order_bound, with_images_transposed
from netconf.layers import Bidirectional, LastTimeStep
from netconf.network import Configuration
from netconf.padding import for_padded_batches
from netconf.plan import Plan
from netconf.updaters import AdaBelief
from netconf_runtime.archive import entries, releases
from netconf_runtime.archive.faults import fault_warnings
from netconf_runtime.archive.metadata import VERSION, Metadata, MetadataFile, pack_entry, unpack_entry
from netconf_runtime.archive.nd4j import DataInput, pack_vector
from netconf_runtime.archive.normalizer import JAVA_OBJECT, pack_normalizer, unpack_normalizer
from netconf_runtime.archive.padded import moved_into
from netconf_runtime.archive.variances import convert_variances, store_variances, take_out_eps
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
        before, after = _plan(self.config), _plan(config)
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


def read_archive(path: StrPath, *, written_by: str | None = None) -> Archive:
    """`written_by` names the release that saved the zip, where its weights depend on that and it does not show it."""
    is_beta7 = None if written_by is None else releases.names_beta7(written_by)
    location = Location(os.fspath(path))
    with naming_the_kind([path], wanted=[DL4J_MODEL]), entries.open_zip(path) as file:
        found = entries.read_entries(file)
    config = load(path)
    plan, origin, release = _plan(config), config.origin, source_release(config)
    state_name = entries.UPDATER_STATE if entries.UPDATER_STATE in found else entries.OWN_UPDATER_STATE
    stored, state = (_vector(path, name, found) for name in (entries.COEFFICIENTS, state_name))
    params = np.zeros(0, np.float32) if stored is None else stored.ravel()
    state = None if state is None else state.ravel()
    notes = list(_skipped(found, location))
    if state is not None and state.size != plan.state_size and release < Release.M2_1:
        message = f"the updater state has {state.size:,} values where today's updaters take {plan.state_size:,}"
        notes.append(Diagnostic("N604", "warning", message, help="training starts it afresh", location=location))
        state = None
    if release <= Release.V0_7:
        params = releases.with_visible_biases(plan, params)
    _check_sizes(plan, params, state, location)
    if state is not None and release <= Release.V0_8:
        state = releases.state_in_blocks(plan, state)
    if release <= Release.BETA:
        take_out_eps(plan, params)
    if release <= Release.BETA2:
        releases.reorder_depthwise(plan, params, state, to_old=False)
    # Vectors are rows up to M2, and where netconf wrote them for beta7 or before.
    may_be_old, by_dl4j = stored is not None and stored.ndim == 2, origin.source.saved_by_dl4j
    has_conv1d = may_be_old and releases.conv1d_weights(plan)
    if has_conv1d and (not by_dl4j or releases.precedes_m1(origin, is_beta7, "Conv1D", location)):
        releases.reorder_conv1d(plan, params, state, to_old=False)
    has_local = may_be_old and by_dl4j and any(order_bound(config))
    if has_local and releases.precedes_m1(origin, is_beta7, "LocallyConnected2D", location):
        config = config if origin.precedes_m1 else with_images_transposed(config)  # `load` does it where it can tell
        releases.transpose_local_kernels(config, plan, params, state)
    if by_dl4j:
        notes += fault_warnings(config, plan)

    with entries.parsing(path, entries.METADATA):
        own = unpack_entry(found[entries.METADATA]) if entries.METADATA in found else MetadataFile(VERSION, Metadata())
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
    return Archive(config, params, state, normalizer, replace(own.metadata, other_entries=others), tuple(notes))


def write_archive(path: StrPath, archive: Archive, release: str | None = None) -> None:
    """Writes for 1.0.0-M2.1 unless a release is named. Only a named release refuses netconf's own layers."""
    header = releases.header_for(target_release(release or NATIVE))
    written = _network_entries(path, archive, release)
    if archive.metadata.padded and (form := for_padded_batches(archive.config).config) is not archive.config:
        params = moved_into(_plan(form), _plan(archive.config), archive.params)
        written = entries.with_trained(_network_entries(path, Archive(form, params), release), written)
    if archive.normalizer:
        with entries.parsing(path, entries.NORMALIZER):
            written[entries.NORMALIZER] = pack_normalizer(archive.normalizer, header)
    axes = archive.normalizer.axes if archive.normalizer else ()
    input_types = tuple(kind.to_data() for kind in archive.config.input_types or ())
    recipe = condensed(archive.config.recipe)
    written[entries.METADATA] = pack_entry(MetadataFile(VERSION, archive.metadata, axes, input_types, recipe))
    others = {name: data for name, data in archive.metadata.other_entries.items() if name not in written}
    entries.write_entries(path, written | others)


def _network_entries(path: StrPath, archive: Archive, release: str | None) -> dict[str, bytes]:
    """The configuration and the vectors."""
    target, plan = target_release(release or NATIVE), _plan(archive.config)
    params, state = archive.params, archive.updater_state
    state = None if state is None or not state.size else state
    _check_sizes(plan, params, state, Location(os.fspath(path)))
    header, is_old = releases.header_for(target), target < Release.M2_1
    releases.refuse_local_order(archive.config, target)
    if is_old:
        params, state = params.copy(), None if state is None else state.copy()
        releases.reorder_conv1d(plan, params, state, to_old=True)
    if target <= Release.BETA2:
        releases.reorder_depthwise(plan, params, state, to_old=True)
        store_variances(plan, params)

    written = {entries.CONFIGURATION: archive.config.to_json(release or NATIVE).encode()}
    if params.size:
        written[entries.COEFFICIENTS] = pack_vector(params, header, as_row=is_old)
    else:
        written |= {entries.COEFFICIENTS: b"", entries.NO_PARAMS: b""}
    if state is not None:
        state_name = entries.UPDATER_STATE if _dl4j_loads_state(archive.config, plan) else entries.OWN_UPDATER_STATE
        written[state_name] = pack_vector(state.astype(params.dtype, copy=False), header, as_row=is_old)
    return written


def _dl4j_loads_state(config: Configuration, plan: Plan) -> bool:
    """Whether DL4J can load this model's updater state. If not, a zip that holds the state fails to load."""
    return not (
        any(isinstance(block.updater, AdaBelief) for block in plan.blocks)
        or any(isinstance(part, Bidirectional) and isinstance(part.fwd, LastTimeStep) for _, part in config.walk())
    )


def _plan(config: Configuration) -> Plan:
    try:
        return Plan.of(config)
    except NetconfError as problem:
        raise NetconfError(*locate(config, problem.diagnostics)) from None


def _vector(path: StrPath, name: str, found: dict[str, bytes]) -> Vector | None:
    with entries.parsing(path, name):
        return DataInput(found[name]).array() if found.get(name) else None


def _check_sizes(plan: Plan, params: Vector, state: Vector | None, location: Location) -> None:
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
