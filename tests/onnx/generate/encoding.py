"""A case as one line of JSON, which ../cases.js reads: a model, its feeds, and the outputs that are right."""

import base64
import json

import numpy as np
import onnx

HALVES = {"float16", "bfloat16"}
INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
DTYPES = HALVES | INTEGERS | {"bool", "float32", "float64"}


def encode_tensor(value):
    """None for what is not a tensor of one of our dtypes. Half floats are written as float32."""
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if not isinstance(value, (np.ndarray, np.generic)) or value.dtype.name not in DTYPES:
        return None
    stored = value.astype(np.float32) if value.dtype.name in HALVES else value
    return {"dtype": value.dtype.name, "shape": value.shape, "data": base64.b64encode(stored.tobytes()).decode()}


def encode_case(name, model, inputs, outputs, **fields):
    """`inputs` and `outputs` are values by name."""
    case = {"name": name, "model": base64.b64encode(model.SerializeToString()).decode(), **fields}
    case["inputs"] = {key: encode_tensor(value) for key, value in inputs.items()}
    case["outputs"] = {key: encode_tensor(value) for key, value in outputs.items()}
    return json.dumps(case) + "\n"
