"""JSON Schemas of DL4J's form and of the short form, for editors to complete and check files by."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from netconf.formats.short_form.reading import ShortChain, ShortGraph, Surroundings
from netconf.layers.base import Layer
from netconf.network import ComputationGraphConfiguration, MultiLayerConfiguration
from netconf.schema import Schema, plain
from netconf.schema.arrays import Array
from netconf.schema.tagged import Tagged
from netconf.vertices.base import Vertex

Json = dict[str, Any]
# The families in which a bare number stands for a member.
_NUMERIC = ("Schedule", "InputNoise", "Initializer")
_KEYWORDS = {"tbptt": "Train by truncated BPTT, in windows of this many steps."}
_PENALTY = "The strength of this penalty: a number or a schedule."


def json_schema(short: bool | None = None) -> Json:
    """The schema of the short form, of DL4J 1.0.0-M2.1's form, or by default of either."""
    definitions: Json = {}
    roots: list[Json] = []
    if not short:
        full = _FullForm(definitions)
        roots += [full.reference(MultiLayerConfiguration), full.reference(ComputationGraphConfiguration)]
    if short is not False:
        brief = _ShortForm(definitions)
        roots += [brief.reference(ShortChain), brief.reference(ShortGraph)]
    return {"$schema": GenerateJsonSchema.schema_dialect, "title": "A network", "anyOf": roots, "$defs": definitions}


class _Fields(GenerateJsonSchema):
    """Pydantic's schema of one class, in which every other class is a reference that the form defines."""

    def __init__(self, form: "_FullForm", root: type[Schema]) -> None:
        super().__init__(by_alias=not form.prefix)
        self.form, self.root = form, root

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        if family := schema.get("metadata", {}).get("family"):
            return self.form.placeholder(family)
        if schema["type"] == "model" and schema["cls"] is not self.root:
            return self.form.placeholder(schema["cls"])
        return super().generate_inner(schema)

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [{"type": "number"}, {"enum": ["NaN", "Infinity", "-Infinity"]}]}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        array = super().tuple_schema(schema)
        is_window = self.form.prefix and "maxItems" in array and array.get("items") == {"type": "integer"}
        return {"anyOf": [array, array["items"]]} if is_window else array

    def encode_default(self, dft: Any) -> Any:
        return dft.short_name() if self.form.prefix and isinstance(dft, Tagged) else plain(dft)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _FullForm:
    prefix = ""

    def __init__(self, definitions: Json) -> None:
        self.definitions = definitions

    def reference(self, schema: type[Schema]) -> Json:
        family = f"{schema.family.__name__}." if issubclass(schema, Tagged) and not schema.is_abstract else ""
        name = self.prefix + family + schema.__name__
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = (
                self.family(schema) if issubclass(schema, Tagged) and schema.is_abstract else self.object(schema)
            )
        return {"$ref": f"#/$defs/{name}"}

    def placeholder(self, schema: type[Schema]) -> Json:
        """Pydantic would try to resolve a `$ref`, so it goes by another key until that is done."""
        return {"ref": self.reference(schema)["$ref"]}

    def fields(self, schema: type[Schema]) -> Json:
        schema.model_rebuild()
        fields: Json = _with_references(_Fields(self, schema).generate(schema.__pydantic_core_schema__))
        return fields

    def object(self, schema: type[Schema]) -> Json:
        fields = self.fields(schema)
        fields["properties"] |= {key: {"description": "Follows from the other fields."} for key in schema.derived_keys}
        if issubclass(schema, Tagged):
            fields["properties"][schema.tag_key] = {"const": schema.java_class}
        if schema in (MultiLayerConfiguration, ComputationGraphConfiguration):
            del fields["additionalProperties"]  # an editor's `$schema`, and what netconf adds
        return fields

    def family(self, family: type[Tagged]) -> Json:
        """Each known tag picks its class's schema. An unknown one is somebody's own class, and is let through."""
        cases = [
            {"if": {"properties": {family.tag_key: {"const": tag}}}, "then": self.reference(member)}
            for tag, member in family.members.items()
        ]
        tag = {"anyOf": [{"enum": list(family.members)}, {"type": "string"}]}
        return {"type": "object", "required": [family.tag_key], "properties": {family.tag_key: tag}, "allOf": cases}


class _ShortForm(_FullForm):
    prefix = "short."

    def object(self, schema: type[Schema]) -> Json:
        fields = self.fields(schema)
        properties = {name.rstrip("_"): value for name, value in fields["properties"].items()}
        fields["required"] = [name.rstrip("_") for name in fields.get("required", ())]
        fields["properties"] = properties
        properties |= {
            word: {"type": ["number", "object"], "description": _KEYWORDS.get(word, _PENALTY)}
            for word in schema.keywords
        }
        if schema is ShortChain:
            properties["layers"] |= {"items": self.entry(Layer)}
        if schema is ShortGraph:
            properties["vertices"] |= {"additionalProperties": self.entry(Layer, Vertex)}
            properties["outputs"]["anyOf"].append({"type": "string"})
        if schema in (ShortChain, ShortGraph):
            del fields["additionalProperties"]
        return {"anyOf": [fields, {"type": "array"}]} if schema is Array else fields

    def family(self, family: type[Tagged]) -> Json:
        classes = self.classes(family)
        tagged = {"type": "object", "required": [family.tag_key]}
        named = {"type": "object", "properties": classes, "additionalProperties": False, "maxProperties": 1}
        words = [*classes, *(("zero", "ones") if family.__name__ == "Initializer" else ())]
        return {"anyOf": [{"enum": words}, named, tagged, *[{"type": "number"}] * (family.__name__ in _NUMERIC)]}

    def classes(self, *families: type[Tagged]) -> Json:
        """By each name of a class: its fields, or the value of its main field."""
        classes: Json = {}
        for member in (member for family in reversed(families) for member in family.members.values()):
            fields = self.reference(member)
            main = {"$ref": f"{fields['$ref']}/properties/{member.main().rstrip('_')}"}
            options = [fields, {"type": "null"}, *[main] * (member.main() in member.__pydantic_fields__)]
            entry = {"description": (member.__doc__ or "").partition("\n")[0], "anyOf": options}
            classes |= dict.fromkeys((member.short_name(), *member.nicknames, member.__name__), entry)
        return classes

    def entry(self, *families: type[Tagged]) -> Json:
        classes, beside = self.classes(*families), self.fields(Surroundings)["properties"]
        beside["inputs"]["anyOf"].append({"type": "string"})
        beside["preprocessor"] = {"anyOf": [beside["preprocessor"], *filter(None, [classes.get("preprocessor")])]}
        return {
            "anyOf": [{"enum": list(classes)}, {"type": "object", "properties": classes | beside, "minProperties": 1}]
        }


def _with_references(value: Any) -> Any:
    if isinstance(value, dict):
        return {"$ref" if key == "ref" else key: _with_references(item) for key, item in value.items()}
    return [_with_references(item) for item in value] if isinstance(value, list) else value
