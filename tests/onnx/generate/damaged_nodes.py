"""Writes the node tests with random faults in their attributes and inputs. Arguments: the file, a seed, a count."""

import random
import sys
import warnings

import numpy as np
import onnx
from encoding import DTYPES, encode_case
from onnx import helper
from onnx.backend.test.case.node import collect_testcases

warnings.simplefilter("ignore")

INTEGERS = [0, 0, 1, 2, 3, 5, -1, -2, -5, 8, 9, 64, 65536, 2**30, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 0.3, 7.0, 1e-30, 1e9, 1e30, np.inf, -np.inf, np.nan]
path, seed, count = sys.argv[1:]
chance = random.Random(int(seed))


def change_attribute(node, opset, _inputs):
    declared = onnx.defs.get_schema(node.op_type, opset).attributes
    name = chance.choice(sorted(declared))
    old = next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), None)
    kind = declared[name].type.name
    pool = {"INT": INTEGERS, "FLOAT": FLOATS}[kind.removesuffix("S")]
    value = chance.choice(pool)
    if kind.endswith("S"):
        items = old if old and chance.random() < 0.7 else [1] * chance.choice([1, 2, 3, 4, 9])
        items[chance.randrange(len(items))] = value
        value = [type(value)(item) for item in items]
    kept = [a for a in node.attribute if a.name != name]
    del node.attribute[:]
    node.attribute.extend(kept + [helper.make_attribute(name, value)] * (chance.random() < 0.9))


def change_wiring(node, _opset, inputs):
    names = chance.choice([node.input, node.input, node.output])
    if names is node.output:
        names.append(f"extra{len(names)}")
    elif chance.random() < 0.3:
        names.append(chance.choice(sorted(inputs)))
    else:
        names[chance.randrange(len(names))] = chance.choice(["", *sorted(inputs)])


def change_shape(_node, _opset, inputs):
    """Of one input, or in the same way of all that have the same size somewhere."""
    name = chance.choice(sorted(inputs))
    shape = list(inputs[name].shape)
    if chance.random() < 0.3:
        old, new = chance.choice(shape), chance.choice([0, 0, 1])
        for key, array in inputs.items():
            inputs[key] = np.resize(array, [new if size == old else size for size in array.shape])
        return
    dim = chance.randint(0, len(shape))
    shape[dim : dim + chance.randint(0, 1)] = chance.choice([[], [0], [1], [2], [7], [1, 1, 1]])
    inputs[name] = np.resize(inputs[name], shape[:8])


def change_value(_node, _opset, inputs):
    array = inputs[chance.choice(sorted(inputs))]
    value = np.array(chance.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)).astype(array.dtype)
    array.flat[chance.randrange(array.size)] = value


def change_dtype(_node, _opset, inputs):
    dtype = chance.choice(sorted(DTYPES - {"bfloat16"}))
    for name in chance.choice([[chance.choice(sorted(inputs))], list(inputs)]):
        inputs[name] = inputs[name].astype(dtype)


def damaged(case):
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    inputs = {value.name: np.array(array) for value, array in zip(graph.input, case.data_sets[0][0])}
    changes = [change_attribute, change_attribute, change_wiring, change_shape, change_shape, change_value, change_dtype]
    for change in chance.choices(changes, k=chance.randint(1, 3)):
        try:
            change(graph.node[0], model.opset_import[0].version, inputs)
        except (IndexError, KeyError, ValueError):
            pass  # This node has nothing of that kind to change.
    del graph.input[:], graph.output[:]
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in graph.node[0].output if name)
    # What is constant, or has a known shape, reaches the passes too.
    for name, array in list(inputs.items()):
        if chance.random() < 0.25:
            graph.initializer.append(onnx.numpy_helper.from_array(inputs.pop(name), name))
        else:
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(helper.make_tensor_value_info(name, dtype, chance.choice([None, array.shape])))
    return model, inputs


def is_usable(case):
    inputs = case.data_sets[0][0]
    is_plain = all(isinstance(x, (np.ndarray, np.generic)) and x.dtype.name in DTYPES and x.size < 2000 for x in inputs)
    [first, *others] = case.model.graph.node
    return is_plain and not others and not first.domain and first.op_type not in ("Loop", "Scan")


by_operator = {}
for case in filter(is_usable, collect_testcases(None)):
    by_operator.setdefault(case.model.graph.node[0].op_type, []).append(case)
# An operator with many tests has many forms, and gets more tries.
weights = [len(cases) ** 0.5 for cases in by_operator.values()]
with open(path, "w") as file:
    for index, cases in enumerate(chance.choices(list(by_operator.values()), weights, k=int(count))):
        case = chance.choice(cases)
        file.write(encode_case(f"{index}, from {case.name}", *damaged(case), {}))
