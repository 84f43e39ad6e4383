"""Writes the node tests of the onnx package to the file that the argument names."""

import sys
import warnings

from encoding import encode_case
from onnx.backend.test.case.node import collect_testcases

# Some cases overflow or divide by zero on purpose.
warnings.simplefilter("ignore")

with open(sys.argv[1], "w") as file:
    for case in collect_testcases(None):
        graph = case.model.graph
        [(inputs, outputs)] = case.data_sets
        inputs = dict(zip((value.name for value in graph.input), inputs))
        outputs = dict(zip((value.name for value in graph.output), outputs))
        file.write(encode_case(case.name, case.model, inputs, outputs, rtol=case.rtol, atol=case.atol))
