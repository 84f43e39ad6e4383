"""Writes seeded random graphs, with native ONNX Runtime's outputs. 

Arguments: the file, a first seed, a count, and "short" for graphs of one recipe whose weights are inputs.
"""

import json
import sys
from contextlib import suppress

import layer_recipes  # noqa: F401
import math_recipes  # noqa: F401
import numpy as np
import shape_recipes  # noqa: F401
from builder import RECIPES, Builder, Rejected, declared, run
from encoding import encode_case

RTOL = 1e-4
# Times the largest number in the graph, which sets the size of the rounding errors that later nodes inherit.
ATOL = 1e-5
# ONNX Runtime runs these on shapes that the specification forbids.
UNCHECKED = {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", "STFT"}


def grown(b, inputs):
    """Feeds in which one of the data's dynamic dims is larger, if there is one. Many graphs refuse them."""
    dims = {info.name: [dim.dim_param for dim in info.type.tensor_type.shape.dim] for info in inputs}
    data = {value.name for value in b.variables}
    fixed = {""} | {name for key in dims.keys() - data for name in dims[key]}
    chosen = b.choice(sorted({name for key in data for name in dims[key]} - fixed) or [None])
    return chosen and {
        value.name: np.resize(value.array, [size + (name == chosen) for size, name in zip(value.shape, dims[value.name])])
        for value in b.inputs
    }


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
    names = {"kinds": [node.op_type for node in b.nodes], "variables": [value.name for value in b.variables]}

    def encoded(feeds, expected, **fields):
        # A case counts only where ONNX Runtime agrees with itself: node by node, whole, and optimized.
        for optimizes in (False, True):
            for want, got in zip(expected, run(model, feeds, optimizes)):
                if got.shape != want.shape or not np.allclose(got, want, RTOL, atol):
                    raise Rejected("unstable")
        by_name = {value.name: array for value, array in zip(outputs, expected)}
        return encode_case(f"seed {seed}", model, feeds, by_name, rtol=RTOL, atol=atol, **names, **fields)

    again = None
    if not is_short and UNCHECKED.isdisjoint(names["kinds"]) and (other := grown(b, inputs)):
        with suppress(Rejected):
            again = json.loads(encoded(other, run(model, other))) | {"model": None}
    return encoded(feeds, [value.array for value in outputs], again=again)


if __name__ == "__main__":
    path, first, count, *flags = sys.argv[1:]
    with open(path, "w") as file:
        for seed in range(int(first), int(first) + int(count)):
            with suppress(Rejected):
                file.write(case_of(seed, "short" in flags))
