"""The configuration's JSON Schema, for editors. Running this module rewrites the shipped file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import GenerateJsonSchema

from pinneapple_check.config.dataset import DatasetSpec
from pinneapple_check.config.document import FORMAT_VERSION, TARGET_TABLES, CheckSpec, MethodSpec, target_spec
from pinneapple_check.config.integrity import IntegritySpec
from pinneapple_check.config.model import ModelSpec
from pinneapple_check.config.result import ResultSpec
from pinneapple_check.config.study import StudySpec
from pinneapple_check.config.tolerances import DEFAULT_TOLERANCES, OPTIONAL_TOLERANCES
from pinneapple_check.files import write_atomically
from pinneapple_check.schema import NUMBER, PAIR, TEXT, Several, Table

FILE = Path(__file__).resolve().parent.parent / "pinneapple.schema.json"

_SHORT_FORMS = {
    "BoundarySpec": [{"type": ["number", "string", "array"]}],
    "InputSpec": [PAIR, NUMBER],
    "GridAxisSpec": [PAIR, TEXT],
    "ReferenceSpec": [TEXT],
    "ScalingSpec": [TEXT],
    "StochasticSpec": [{"type": "boolean"}],
    "TestSetSpec": [TEXT],
}
"""What each table's `expand` accepts in its place."""


class JsonSchema(Table):
    """The whole file, for its JSON Schema. Loading validates table by table, and so builds no unused one."""

    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    check: CheckSpec = Field(default_factory=CheckSpec)
    model: Several[ModelSpec] = ()
    result: Several[ResultSpec] = ()
    dataset: Several[DatasetSpec] = ()
    study: Several[StudySpec] = ()
    method: Several[MethodSpec] = ()
    integrity: IntegritySpec = Field(default_factory=IntegritySpec)


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and a key needs no title beside its name."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        inner, default = self.generate_inner(schema["schema"]), schema.get("default")
        return (
            {**inner, "default": default}
            if isinstance(default, str | int | float) and default != ""
            else inner
        )

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def generate() -> str:
    root = JsonSchema.model_json_schema(schema_generator=_ForToml, ref_template="#/definitions/{model}")
    tables = root.pop("$defs")
    # A plug-in may add tolerances, so the known ones are offered and others allowed.
    limit = {"type": "number", "minimum": 0}
    offered = {key: {**limit, "default": value} for key, value in DEFAULT_TOLERANCES.items()}
    offered.update(dict.fromkeys(OPTIONAL_TOLERANCES, limit))
    for spec in map(target_spec, TARGET_TABLES):
        keys = tables[spec.__name__]["properties"]
        keys["tolerances"] = {"$ref": "#/definitions/Tolerances"}
        keys["parameters"]["patternProperties"] = {"^plane[-_]stress$": {"type": "boolean"}}
    del tables["ModelSpec"]["required"]
    tables["ModelSpec"]["anyOf"] = [{"required": ["path"]}, {"required": ["extends"]}]
    for name, table in tables.items():
        del table["title"]
        _accept_underscores(name, table)
        if name in _SHORT_FORMS:
            tables[name] = {"anyOf": [*_SHORT_FORMS[name], table]}
    tables["Tolerances"] = {"type": "object", "properties": offered, "additionalProperties": limit}
    header = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "pinneapple.toml",
        "description": "The configuration of pinneapple check.",
    }
    return json.dumps({**root, **header, "definitions": tables}, indent=1, sort_keys=True) + "\n"


def _accept_underscores(name: str, table: dict[str, Any]) -> None:
    """As patterns, so that an editor accepts both spellings and suggests one."""
    way = f"#/definitions/{name}" + (f"/anyOf/{len(_SHORT_FORMS[name])}" if name in _SHORT_FORMS else "")
    for key in table["properties"]:
        if "-" in key:
            pattern = f"^{key.replace('-', '_')}$"
            table.setdefault("patternProperties", {})[pattern] = {"$ref": f"{way}/properties/{key}"}


if __name__ == "__main__":
    write_atomically(FILE, generate())
