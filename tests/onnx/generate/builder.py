"""Grows a random graph a node at a time, running each in ONNX Runtime to learn its outputs."""

import random
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(4)

FLOATS = ["float32"] * 5 + ["float64"]
NUMBERS = FLOATS + ["int64", "int64", "int32", "uint8", "int8"]
ANY = NUMBERS + ["bool", "uint16", "uint32", "int16", "uint64"]
RECIPES = []


class Rejected(Exception):
    """The opset or ONNX Runtime lacks this form of a node, or its result is too large to compare."""


def recipe(function):
    """Registers a function that adds some nodes to a Builder."""
    RECIPES.append(function)
    return function


@dataclass
class Value:
    name: str
    array: np.ndarray
    # Whether every runtime must get the same bits. Only such values may meet a step, as in Floor or ArgMax.
    is_exact: bool = True

    shape = property(lambda self: list(self.array.shape))
    rank = property(lambda self: self.array.ndim)
    dtype = property(lambda self: self.array.dtype.name)


def run(model, feeds, optimizes=False):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        arrays = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except Exception as error:
        raise Rejected(str(error)) from error
    if any(a.size > 4000 or a.ndim > 6 or not np.all(np.abs(a.astype(float)) < 1e3) for a in arrays):
        raise Rejected("too large")
    return arrays


def declared(name, array, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


class Builder(random.Random):
    """`variables` are the inputs that hold data, as against settings such as a scale factor."""

    def __init__(self, seed, feeds_weights=False):
        super().__init__(seed)
        self.feeds_weights = feeds_weights
        self.numbers = np.random.default_rng(seed)
        self.opset = self.randint(7, 26)
        self.count = 0
        self.nodes, self.inputs, self.initializers, self.pool, self.variables = [], [], [], [], []

    def attempt(self, make):
        """Runs a recipe, and undoes it if it is rejected."""
        lists = [self.nodes, self.inputs, self.initializers, self.pool, self.variables]
        lengths = [len(items) for items in lists]
        try:
            make(self)
        except Rejected:
            for items, length in zip(lists, lengths):
                del items[length:]

    def coin(self, chance=0.5):
        return self.random() < chance

    def maybe(self, value):
        return value if self.coin() else None

    def since(self, opset, value):
        return value if self.opset >= opset else None

    def integers(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def axis(self, rank):
        return self.axes(rank, 1)[0]

    def axes(self, rank, count=None):
        """Distinct, in any order, and some counted from the end."""
        chosen = self.sample(range(rank), self.randint(min(rank, 1), rank) if count is None else count)
        return [axis - rank if self.opset >= 11 and self.coin(0.3) else axis for axis in chosen]

    def array(self, shape, dtype="float32", low=-2, high=2):
        """Floats are multiples of 1/16, so that there are ties."""
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.5)
        if "float" in dtype:
            return np.asarray(self.numbers.integers(low * 16, high * 16, shape, endpoint=True) / 16, dtype)
        return np.asarray(self.numbers.integers(0 if "uint" in dtype else 4 * low, 4 * high, shape), dtype)

    def named(self, array, is_exact=True):
        self.count += 1
        return Value(f"v{self.count}", array, is_exact)

    def feed(self, array):
        self.inputs.append(self.named(array))
        return self.inputs[-1]

    def variable(self, array):
        self.variables.append(self.feed(array))
        return self.variables[-1]

    def constant(self, values, dtype=None):
        """An initializer or a Constant node, and now and then a feed, which nothing can fold."""
        array = np.asarray(values, dtype)
        if self.coin(0.15):
            return self.feed(array)
        value = self.named(array)
        if self.coin(0.3):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=numpy_helper.from_array(array)))
        else:
            self.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def longs(self, values):
        return None if values is None else self.constant(values, "int64")

    def weight(self, shape, dtype="float32", low=-1, high=1):
        return (self.variable if self.feeds_weights else self.constant)(self.array(shape, dtype, low, high))

    def pick(self, dtypes=FLOATS, ranks=range(1, 5), exact=False, empty=False, sizes=(1, 2, 3, 4, 5, 6, 9)):
        """A value that is there already, most often a recent one, or else a new input."""
        found = [
            value
            for value in self.pool
            if value.dtype in dtypes and value.rank in ranks and value.is_exact >= exact and (empty or value.array.size)
        ]
        if found and self.coin(0.85):
            return found[-1] if self.coin(0.6) else self.choice(found)
        shape = [self.choice(sizes) for _ in range(self.choice(ranks))]
        if empty and shape and self.coin(0.1):
            shape[self.randrange(len(shape))] = 0
        self.pool.append(self.variable(self.array(shape, self.choice(dtypes))))
        return self.pool[-1]

    def partner(self, x, exact=False):
        """A value of the same dtype that broadcasts to `x`."""
        found = [v for v in self.pool if v.dtype == x.dtype and v.shape == x.shape and v.is_exact >= exact]
        if found and self.coin(0.4):
            return self.choice(found)
        shape = [size if self.coin(0.7) else 1 for size in x.shape[self.randint(0, x.rank) :]]
        return self.weight(shape, x.dtype, -2, 2)

    def model(self, nodes, inputs, outputs, initializers=()):
        graph = helper.make_graph(nodes, "random", inputs, outputs, initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def add(self, kind, *inputs, outputs=1, exact=False, **attributes):
        """Adds a node. With `exact`, its outputs are as exact as its inputs. None is left out."""
        if not onnx.defs.has(kind, self.opset):
            raise Rejected(kind)
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        results = [self.named(None) for _ in range(outputs)]
        node = helper.make_node(kind, names, [result.name for result in results], f"n{self.count}")
        for key, value in attributes.items():
            if value is not None and value != []:
                node.attribute.append(helper.make_attribute(key, value))
        feeds = {value.name: value.array for value in inputs if value}
        unknown = [helper.make_empty_tensor_value_info(result.name) for result in results]
        arrays = run(self.model([node], [declared(*feed) for feed in feeds.items()], unknown), feeds)
        for result, array in zip(results, arrays):
            result.array = array
            result.is_exact = "float" not in result.dtype or (exact and all(v.is_exact for v in inputs if v))
        self.nodes.append(node)
        self.pool.extend(results)
        return results[0] if outputs == 1 else results

    def add_with_list(self, kind, x, opset, name, values, **attributes):
        """For a list that was an attribute before `opset`, and is an input from then on."""
        if self.opset >= opset:
            return self.add(kind, x, self.longs(values), **attributes)
        return self.add(kind, x, **{name: values}, **attributes)
