"""Writes the node tests of the onnx package to the file that the argument names."""

import sys
import warnings

import numpy as np
from encoding import encode_case
from onnx.backend.test.case.node import collect_testcases

# Some cases overflow or divide by zero on purpose.
warnings.simplefilter("ignore")


def is_plain_tensor(value):
    """An array of one of NumPy's own number types."""
    return isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biuf"


with open(sys.argv[1], "w") as file:
    for case in collect_testcases(None):
        graph = case.model.graph
        [(inputs, outputs)] = case.data_sets
        inputs = dict(zip((value.name for value in graph.input), inputs))
        outputs = dict(zip((value.name for value in graph.output), outputs))
        is_plain = all(map(is_plain_tensor, [*inputs.values(), *outputs.values()]))
        file.write(encode_case(case.name, case.model, inputs, outputs, rtol=case.rtol, atol=case.atol, isPlain=is_plain))
