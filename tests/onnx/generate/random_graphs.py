"""Writes seeded random graphs, with native ONNX Runtime's outputs. 

Arguments: the file, a first seed, a count, and "short" for graphs of one recipe whose weights are inputs.
"""

import sys

import layer_recipes  # noqa: F401
import math_recipes  # noqa: F401
import numpy as np
import shape_recipes  # noqa: F401
from builder import RECIPES, Builder, Rejected, declared, run
from encoding import encode_case

RTOL = 1e-4
# Times the largest number in the graph, which sets the size of the rounding errors that later nodes inherit.
ATOL = 1e-5


def case_of(seed, is_short):
    b = Builder(seed, feeds_weights=is_short)
    length = 1 if is_short else b.randint(1, 25)
    while len(b.nodes) < length:
        b.attempt(b.choice(RECIPES))
    used = {name for node in b.nodes for name in node.input}
    made = {name for node in b.nodes for name in node.output}
    outputs = [value for value in b.pool if value.name in made and (value.name not in used or b.coin(0.1))]
    feeds = {value.name: value.array for value in b.inputs}
    inputs = [
        declared(value.name, value.array, [size if b.coin() else f"size{size}" for size in value.shape])
        for value in b.inputs
    ]
    model = b.model(b.nodes, inputs, [declared(value.name, value.array) for value in outputs], b.initializers)
    floats = [value.array for value in b.pool if "float" in value.dtype]
    atol = ATOL * max([1.0] + [float(np.abs(array).max(initial=0)) for array in floats])
    # A graph counts only where ONNX Runtime agrees with itself: node by node, whole, and optimized.
    for optimizes in (False, True):
        for value, array in zip(outputs, run(model, feeds, optimizes)):
            if array.shape != value.array.shape or not np.allclose(array, value.array, RTOL, atol):
                raise Rejected(value.name)
    expected = {value.name: value.array for value in outputs}
    names = {"kinds": [node.op_type for node in b.nodes], "variables": [value.name for value in b.variables]}
    return encode_case(f"seed {seed}", model, feeds, expected, rtol=RTOL, atol=atol, **names)


if __name__ == "__main__":
    path, first, count, *flags = sys.argv[1:]
    with open(path, "w") as file:
        for seed in range(int(first), int(first) + int(count)):
            try:
                file.write(case_of(seed, "short" in flags))
            except Rejected:
                pass
