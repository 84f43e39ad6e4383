"""Writes seeded mutants of the passes' cases: python mutant_cases.py FILE COUNT

Each differs from a pattern in a node or two. Many are not valid models, and none has expected outputs.
"""

import base64
import json
import random
import sys

import numpy as np
import onnx
from onnx import numpy_helper
from pattern_cases import all_cases

KINDS = [["Add", "Sub", "Mul", "Div", "MatMul"], ["ReduceMean", "ReduceSum", "ReduceMax"], ["Squeeze", "Unsqueeze"], ["Reshape", "Expand", "Tile"]]


def rewire(graph, node):
    earlier = [name for other in graph.node[: list(graph.node).index(node)] for name in other.output]
    names = earlier[-6:] + [value.name for value in graph.input]
    if node.input:
        node.input[random.randrange(len(node.input))] = random.choice([*names, ""])


def shuffle_inputs(_graph, node):
    node.input[:] = random.sample(list(node.input), len(node.input))


def change_kind(_graph, node):
    node.op_type = random.choice(next((kinds for kinds in KINDS if node.op_type in kinds), [node.op_type]))


def change_attribute(_graph, node):
    for attribute in node.attribute:
        if attribute.type == attribute.INT:
            attribute.i = random.randint(-2, 3)
        elif attribute.type == attribute.FLOAT:
            attribute.f *= random.choice([-1, 0, 0.5, 2])
        elif attribute.type == attribute.INTS:
            attribute.ints[:] = random.sample(list(attribute.ints), len(attribute.ints))


def change_constant(graph, node):
    for stored in (each for each in graph.initializer if each.name in node.input):
        array = numpy_helper.to_array(stored).copy()
        if array.dtype == np.int64 and array.size > 0:
            array.flat[random.randrange(array.size)] = random.randint(-2, 4)
        else:
            array = random.choice([array[None], array[..., None], array.T, array.flatten()[:1]])
        stored.CopyFrom(numpy_helper.from_array(array, stored.name))


def expose(graph, node):
    if all(output.name != node.output[0] for output in graph.output):
        graph.output.add().name = node.output[0]


random.seed(0)
cases = [json.loads(line) for line in all_cases()]
with open(sys.argv[1], "w") as file:
    for index in range(int(sys.argv[2])):
        case = cases[index % len(cases)]
        model = onnx.load_from_string(base64.b64decode(case["model"]))
        for _ in range(random.choice([1, 1, 2])):
            mutate = random.choice([rewire, shuffle_inputs, change_kind, change_attribute, change_constant, change_constant, expose])
            mutate(model.graph, random.choice(model.graph.node))
        mutant = {"name": f"{case['name']} ({index})", "model": base64.b64encode(model.SerializeToString()).decode()}
        file.write(json.dumps(mutant | {"inputs": case["inputs"], "isQuantized": b"uantize" in model.SerializeToString()}) + "\n")
