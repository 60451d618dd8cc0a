"""Validates the values in a JSON file, which lists them under the names of their schemas."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

schemas = Path(__file__).parents[2] / "schema"
for name, values in json.loads(Path(sys.argv[1]).read_bytes()).items():
    assert values, f"there is no {name} to validate"
    validator = Draft202012Validator(json.loads((schemas / f"{name}.schema.json").read_bytes()))
    for value in values:
        validator.validate(value)
