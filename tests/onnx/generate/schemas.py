"""Writes a line for each version of each operator that ONNX or ONNX Runtime defines, to the file that is named."""

import json
import sys

import onnx
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

standard = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == ""]
names = {schema.name for schema in standard}
extensions = [s for s in get_all_operator_schema() if s.domain in ("", "com.microsoft") and (s.domain or s.name not in names)]

with open(sys.argv[1], "w") as file:
    for is_standard, schemas in [(True, standard), (False, extensions)]:
        for schema in sorted(schemas, key=lambda schema: (schema.name.lower(), schema.domain, schema.since_version)):
            entry = {"name": schema.name, "domain": schema.domain, "version": schema.since_version}
            types = {name: attribute.type.name for name, attribute in sorted(schema.attributes.items())}
            print(json.dumps(entry | {"isStandard": is_standard, "attributes": types}), file=file)
