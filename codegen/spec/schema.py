"""The JSON Schema of a spec, for editors. `python -m codegen.spec.schema` prints it."""

import json

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from codegen.spec.model import Spec


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Offers only the defaults that a user could type."""
        shown = isinstance(schema.get("default"), str | bool | tuple) and schema["default"] != ""
        return super().default_schema(schema) if shown else self.generate_inner(schema["schema"])


def schema_text() -> str:
    schema = TypeAdapter(Spec).json_schema(schema_generator=_ForEditors)
    return (
        json.dumps({"$schema": _ForEditors.schema_dialect, "title": "softmax-codegen spec"} | schema, indent=2) + "\n"
    )


if __name__ == "__main__":
    print(schema_text(), end="")
