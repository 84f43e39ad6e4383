"""Small graphs written as expressions, with native ONNX Runtime's outputs: `op.Relu(x @ weight(4, 8) + 1)`."""

import numpy as np
import onnx
import onnxruntime as ort
from encoding import encode_case
from onnx import helper, numpy_helper

rng = np.random.default_rng(0)


def weight(*shape):
    return rng.standard_normal(shape).astype("float32")


def positive(*shape):
    return rng.uniform(0.5, 1.5, shape).astype("float32")


def codes(dtype, *shape):
    """Those of int8 have 7 bits, or ONNX Runtime's own products would saturate on some CPUs."""
    return rng.integers(*{"uint8": (0, 256), "int8": (-64, 64)}[dtype], shape).astype(dtype)


def ints(*values):
    return np.array(values, "int64")


class Value:
    """A feed, whose `dims` may have names, or one output of a node."""

    __array_ufunc__ = None

    def __init__(self, node=None, index=0, array=None, dims=None):
        self.node, self.index, self.array, self.dims = node, index, array, dims

    def __getitem__(self, index):
        return Value(self.node, index)

    def __neg__(self):
        return op.Neg(self)


for _method, _kind in dict(add="Add", sub="Sub", mul="Mul", truediv="Div", matmul="MatMul", pow="Pow").items():
    setattr(Value, f"__{_method}__", lambda a, b, kind=_kind: getattr(op, kind)(a, b))
    setattr(Value, f"__r{_method}__", lambda a, b, kind=_kind: getattr(op, kind)(b, a))


def feed(array, *dims):
    return Value(array=np.asarray(array), dims=dims or np.shape(array))


class Domain:
    def __init__(self, name):
        self.name = name

    def __getattr__(self, kind):
        def make(*inputs, outputs=1, **attributes):
            return Value((kind, self.name, inputs, outputs, attributes))

        return make


op, ms = Domain(""), Domain("com.microsoft")


def model_of(results, opset):
    nodes, constants, inputs, feeds, names = [], [], [], {}, {}

    def name_of(value):
        if value is None:
            return ""
        source = value.node if isinstance(value, Value) and value.node else value
        if id(source) not in names:
            name = f"v{len(names)}"
            names[id(source)] = name, source
            if isinstance(value, (int, float)):
                nodes.append(helper.make_node("Constant", [], [f"{name}_0"], value_float=float(value)))
            elif not isinstance(value, Value):
                constants.append(numpy_helper.from_array(np.asarray(value), f"{name}_0"))
            elif value.node:
                kind, domain, operands, count, attributes = value.node
                outputs = [f"{name}_{index}" for index in range(count)]
                nodes.append(helper.make_node(kind, list(map(name_of, operands)), outputs, domain=domain, **attributes))
            else:
                feeds[f"{name}_0"] = value.array
                kind = helper.np_dtype_to_tensor_dtype(value.array.dtype)
                inputs.append(helper.make_tensor_value_info(f"{name}_0", kind, value.dims))
        return f"{names[id(source)][0]}_{value.index if isinstance(value, Value) else 0}"

    outputs = [onnx.ValueInfoProto(name=name_of(result)) for result in results]
    graph = helper.make_graph(nodes, "sketch", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def case_of(name, *results, opset=18, rtol=1e-4, atol=2e-5, **fields):
    model, feeds = model_of(results, opset)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    arrays = ort.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    for output, array in zip(model.graph.output, arrays):
        output.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    outputs = {output.name: array for output, array in zip(model.graph.output, arrays)}
    return encode_case(name, model, feeds, outputs, rtol=rtol, atol=atol, **fields)
