"""A case as one line of JSON, which ../cases.js reads: a model, its feeds, and the outputs that are right."""

import base64
import json

import numpy as np
import onnx

HALVES = {"float16", "bfloat16"}
INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
DTYPES = HALVES | INTEGERS | {"bool", "float32", "float64"}
PACKED = {"int2": "int8", "int4": "int8", "uint2": "uint8", "uint4": "uint8"}


def encode_value(value):
    """None for an empty optional, and for a dtype that we lack. Half floats are written as float32."""
    if isinstance(value, list):
        return [encode_value(item) for item in value]
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if value is not None and value.dtype.name in PACKED:
        value = value.astype(PACKED[value.dtype.name])
    if value is None or value.dtype.name not in DTYPES:
        return None
    stored = value.astype(np.float32) if value.dtype.name in HALVES else value
    return {"dtype": value.dtype.name, "shape": value.shape, "data": base64.b64encode(stored.tobytes()).decode()}


def encode_case(name, model, inputs, outputs, **fields):
    """`inputs` and `outputs` are values by name."""
    case = {"name": name, "model": base64.b64encode(model.SerializeToString()).decode(), **fields}
    case["inputs"] = {key: encode_value(value) for key, value in inputs.items()}
    case["outputs"] = {key: encode_value(value) for key, value in outputs.items()}
    return json.dumps(case) + "\n"
