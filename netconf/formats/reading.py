"""Reading a configuration: text, then data, then today's format, then the schemas."""

from contextlib import suppress
from typing import Any, NamedTuple, get_args

from netconf.diagnostics import Diagnostic, Location, NetconfError, Severity, error, once_each, raise_errors
from netconf.diagnostics.spelling import loose, nearest
from netconf.files import StrPath
from netconf.formats.binding import MAX_REPORTED, Binding
from netconf.formats.file_kinds import DL4J_MODEL, naming_the_kind
from netconf.formats.limits import check_layers
from netconf.formats.origin import Origin, parser_of
from netconf.formats.releases import Release
from netconf.formats.short_form import is_short
from netconf.formats.source import Choices, Source, from_file, from_text, is_code
from netconf.formats.tree import JsonObject, describe
from netconf.formats.upgrade import axes, upgrade
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration
from netconf.plan.inference import with_inputs_that_fit
from netconf.shapes import InputType

_AT_KEY = ("N104", "N106")


class Reading(NamedTuple):
    """`config` is there even after errors, if they could be mended, so that its network can be checked too."""

    config: Configuration | None
    diagnostics: list[Diagnostic]

    def sound(self) -> Configuration:
        raise_errors(self.diagnostics)
        assert self.config is not None
        return self.config


def load(path: StrPath, **choices: Any) -> Configuration:
    """The configuration in a JSON or YAML file, DL4J's or the short form, in a model zip, or in Java source.

    The keywords are for Java source, and are the fields of `Choices`: `define`, `network` and `sizes`.
    """
    return read_file(path, Choices(**choices)).sound()


def loads(text: str | bytes, name: str = "<text>", **choices: Any) -> Configuration:
    """The configuration in JSON or YAML text, or in Java if `name` ends in .java. Messages call it `name`."""
    return read(from_text(text, name), Choices(**choices)).sound()


def read_file(path: StrPath, choices: Choices | None = None) -> Reading:
    with naming_the_kind([path], wanted=[DL4J_MODEL]):
        return read(from_file(path), choices, has_files=True)


def read(source: Source, choices: Choices | None = None, has_files: bool = False) -> Reading:
    """`has_files` lets Java source refer to the files around it."""
    if is_code(source.name):
        from netconf.formats.java.reading import Program

        return Reading(*Program(source, choices or Choices(), has_files).chosen())
    data, repeats = parser_of(source).parse(source)
    check_layers(data, source.name)
    repeated = [
        Diagnostic(
            "N106",
            "error",
            f"`{spot.path[-1]}` is set a second time",
            spot.path,
            help="remove one of the two; DL4J would silently take the last",
            location=source.location(spot.key),
        )
        for spot in repeats[:MAX_REPORTED]
    ]
    try:
        config, diagnostics = _read_data(data, source)
    except NetconfError as refusal:
        raise NetconfError(*map(Origin(source).locate, refusal.diagnostics)) from None
    return Reading(config, repeated + diagnostics)


def _read_data(data: Any, source: Source) -> Reading:
    if is_short(data):
        from netconf.formats.short_form.places import read_short

        return Reading(*read_short(data, source))
    root = _root_class(data, source)
    data, release, diagnostics = upgrade(data)
    if source.data_type and "dataType" not in data:
        _set_data_type(data, source.data_type)
    binding = Binding(root, data, is_old=release < Release.BETA7)
    config = binding.bind()
    if config is not None and (filled := axes.take_from_layer_before(config, data)):
        config = binding.bind()
        diagnostics += filled
    diagnostics += binding.diagnostics
    places = Origin(source)
    errors, warnings, notes = (
        [found for found in diagnostics if found.severity == kind] for kind in get_args(Severity)
    )
    problems = [
        places.locate(found, at_key=found.code in _AT_KEY) for found in (errors + once_each(warnings))[:MAX_REPORTED]
    ]
    if config is None:
        return Reading(None, problems)
    file_indices: tuple[int, ...] = ()
    if source.data_type and '.LocallyConnected2D"' in source.text and Origin(source, release).precedes_m1:
        from netconf.formats.upgrade.local import transposition_notes, with_images_transposed

        config, notes = with_images_transposed(config), notes + transposition_notes(config)
    if release <= Release.V0_9:
        from netconf.formats.upgrade.pooling import pad_with_zeros  # it imports most of the layers

        config, added, file_indices = pad_with_zeros(config)
        notes = [places.locate(note) if file_indices else note for note in (*notes, *added)]
    origin = Origin(source, release, (*problems, *notes), config.layers, file_indices)
    return Reading(_with_own_entry(config, source.own_entry).with_origin(origin), problems)


def _with_own_entry(config: Configuration, stored: dict[str, Any]) -> Configuration:
    """With the input types and the recipe that netconf kept beside the configuration in a zip."""
    with suppress(ValueError, TypeError):
        config = with_inputs_that_fit(config, [InputType.parse(kind) for kind in stored.get("input_types", ())])
        if "recipe" in stored:
            from netconf.pipeline.recipe import Recipe

            config = config.with_recipe(Recipe.model_validate(stored["recipe"]))
    return config


def _root_class(data: Any, source: Source) -> type[Configuration]:
    fields = data if isinstance(data, dict) else {}
    keys = {loose(key) for key in fields}
    if "confs" in keys:
        _refuse_ancient(data, source)
        return MultiLayerConfiguration
    if keys & {"vertices", "networkinputs"}:
        return ComputationGraphConfiguration
    if {"classname", "config"} <= keys:
        remedy = "convert it with `netconf import`; for the weights too, import the whole model's .keras or .h5 file"
        raise error("N103", "this is the configuration of a Keras model", help=remedy, location=Location(source.name))
    _refuse_ancient({"confs": [data]}, source)
    for key in list(fields)[:MAX_REPORTED]:
        if isinstance(data[key], list | dict) and (guess := nearest(key, ("confs", "layers", "vertices"))):
            slip = Diagnostic(
                "N104", "error", f"a network has no field `{key}`", (key,), help=f"did you mean `{guess}`?"
            )
            raise NetconfError(Origin(source).locate(slip, at_key=True))
    is_empty = data in (None, {}, [])
    found = "is empty" if is_empty else "has none of the keys of a network" if keys else f"holds {describe(data)}"
    raise error(
        "N103",
        f"this is not a network's configuration: the file {found}",
        help="DL4J's has `confs` or `vertices`, and the short form has `layers`; `netconf init` prints one",
        location=Location(source.name),
    )


def _refuse_ancient(data: dict[str, Any], source: Source) -> None:
    confs = data.get("confs")
    if isinstance(confs, list) and any(isinstance(conf, dict) and "useAdaGrad" in conf for conf in confs):
        raise error(
            "N305",
            "the configuration is from before DL4J 0.4, which netconf does not read",
            help="describe the network again; `netconf init` prints a start",
            location=Location(source.name),
        )


def _set_data_type(data: dict[str, Any], data_type: str) -> None:
    for node in JsonObject(data).outermost_first():
        if node.parent is None or node.is_settings:
            node.fields.setdefault("dataType", data_type)
