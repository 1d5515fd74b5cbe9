"""The JSON Schema with which editors complete and check a scenario. Run this module to write it anew."""

import json
from pathlib import Path
from typing import Any

from synthgen.spec.scenario import Scenario

PATH = Path(__file__).parents[1] / "scenario.schema.json"


def build() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    keys = schema["properties"]
    keys["extends"] = {"type": "string", "description": "A scenario, by path or shipped name, that this one changes."}
    del schema["required"]
    schema["anyOf"] = [{"required": ["classes"]}, {"required": ["extends"]}]
    # `kind` may be left out, or stand alone.
    for union in (keys["background"], keys["effects"]["items"]):
        union["anyOf"] = [*union.pop("oneOf"), {"enum": list(union.pop("discriminator")["mapping"])}]
    del schema["$defs"]["ImagesBackground"]["required"]  # the scenario that it extends may give them
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    PATH.write_text(json.dumps(build(), indent=1) + "\n")
