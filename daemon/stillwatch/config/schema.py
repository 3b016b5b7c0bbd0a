"""The config's JSON Schema, for editors."""

from typing import Any

from stillwatch.config.model import Config


def json_schema() -> dict[str, Any]:
    """Pydantic's, with the short forms that validators accept added."""
    schema = Config.model_json_schema()
    kinds = schema["$defs"]
    kinds["Secret"] = {"anyOf": [{"type": "string"}, kinds["Secret"]]}
    group = kinds["Group"]["properties"]
    for key in ("units", "sensors", "conditions"):
        described = group[key]
        described["additionalProperties"] = {
            "anyOf": [described["additionalProperties"], {"type": "null"}]
        }
        listed = {"type": "array", "items": {"anyOf": [{"type": ["string", "number"]}, described]}}
        group[key] = {"anyOf": [listed, described], "description": described["description"]}
    return schema
