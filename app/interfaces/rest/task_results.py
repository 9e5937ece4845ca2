"""Describes the result of each kind of task in the OpenAPI spec."""

from apispec import APISpec
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import LiteralSchema, NullableSchema

from app.domain.tasks import WORKFLOWS
from schemas.verdicts import Interval

_REFERENCE = "#/components/schemas/{model}"


class _OpenApi30(GenerateJsonSchema):
    """Writes schemas in the dialect of OpenAPI 3.0, which has neither a null type nor `const`."""

    def nullable_schema(self, schema: NullableSchema) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        return ({"allOf": [inner]} if "$ref" in inner else inner) | {"nullable": True}

    def literal_schema(self, schema: LiteralSchema) -> JsonSchemaValue:
        described = super().literal_schema(schema)
        return (
            {"enum": [described.pop("const")], **described} if "const" in described else described
        )

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def describe_task_results(spec: APISpec) -> None:
    """Add each result's schema, and `x-task-results`, which names it for each kind of task."""
    by_kind, shared = TypeAdapter.json_schemas(
        [(kind, "serialization", TypeAdapter(each.result)) for kind, each in WORKFLOWS.items()],
        ref_template=_REFERENCE,
        schema_generator=_OpenApi30,
    )
    for name, schema in shared["$defs"].items():
        # Replies of other routes hold intervals too, and have described them already.
        if name != Interval.__name__:
            spec.components.schema(name, schema)
    spec.options["x-task-results"] = {kind: schema for (kind, _), schema in by_kind.items()}
