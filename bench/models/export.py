"""Writes the peers' files that Hugging Face does not have: python export.py MODEL_FOLDER OUTPUT

OUTPUT's name says what to write, such as resnet.onnx, llama-int8.onnx or llama-Q4_0.gguf. The language
model's graph uses ONNX Runtime's fused operators, which its own model builder uses too.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

sys.path.insert(0, str(Path(__file__).parent / "../../examples"))
from to_gguf import Type, convert, load_file  # noqa: E402

MICROSOFT = "com.microsoft"
MOST_POSITIONS = 2048
BLOCK = 32


class Graph:
    def __init__(self, folder):
        self.weights = {name: array.astype("float32") for name, array in load_file(folder / "model.safetensors").items()}
        self.nodes, self.constants, self.inputs, self.outputs = [], [], [], []

    def input(self, name, kind, shape):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name):
        self.outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def constant(self, value):
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind, *inputs, outputs=None, **attributes):
        outputs = outputs or [f"node{len(self.nodes)}"]
        self.nodes.append(helper.make_node(kind, [self.constant(value) for value in inputs], outputs, **attributes))
        return outputs[0]

    def save(self, path):
        graph = helper.make_graph(self.nodes, "model", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path, "protobuf")


def resnet(g):
    def convolve(x, name, norm, stride):
        weight = g.weights[f"{name}.weight"]
        x = g.op("Conv", x, weight, strides=[stride] * 2, pads=[weight.shape[3] // 2] * 4)
        return g.op("BatchNormalization", x, *(g.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")))

    x = g.op("Relu", convolve(g.input("images", TensorProto.FLOAT, [1, 3, 224, 224]), "conv1", "bn1", 2))
    x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        shrinks = f"{block}.downsample.0.weight" in g.weights
        y = g.op("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        shortcut = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = g.op("Relu", g.op("Add", convolve(y, f"{block}.conv2", f"{block}.bn2", 1), shortcut))
    x = g.op("Flatten", g.op("GlobalAveragePool", x))
    g.op("Gemm", x, g.weights["fc.weight"], g.weights["fc.bias"], transB=1, outputs=[g.output("logits")])


def symmetric(values, top):
    scales = np.maximum(np.abs(values).max(-1, keepdims=True) / top, 1e-30).astype("float32")
    return np.rint(values / scales).astype("int8"), scales


def linear(g, x, weight, precision, outputs=None):
    if precision == "float":
        return g.op("MatMul", x, weight.T, outputs=outputs)
    if precision == "int8":
        codes, scales = symmetric(weight, 127)
        unsigned = (codes.T.astype("int16") + 128).astype("uint8")
        return g.op("DynamicQuantizeMatMul", x, unsigned, scales[:, 0], np.uint8(128), domain=MICROSOFT, outputs=outputs)
    rows, columns = weight.shape
    codes, scales = symmetric(weight.reshape(rows, -1, BLOCK), 7)
    nibbles = (codes + 8).astype("uint8")
    packed = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    settings = dict(K=columns, N=rows, bits=4, block_size=BLOCK, accuracy_level=4)
    return g.op("MatMulNBits", x, packed, scales[..., 0], domain=MICROSOFT, outputs=outputs, **settings)


def llama(g, config, precision):
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    size = config["hidden_size"] // heads
    angles = np.outer(np.arange(MOST_POSITIONS), config["rope_theta"] ** (-np.arange(0, size, 2) / size))
    turns = [g.constant(f(angles).astype("float32")) for f in (np.cos, np.sin)]
    lengths = [g.input("last_position", TensorProto.INT32, [1]), g.input("length", TensorProto.INT32, [])]

    def norm(x, name):
        return g.op("SimplifiedLayerNormalization", x, g.weights[f"{name}.weight"], epsilon=config["rms_norm_eps"], axis=-1)

    def project(x, *names):
        return linear(g, x, np.concatenate([g.weights[f"{name}.weight"] for name in names]), precision)

    table = g.weights["model.embed_tokens.weight"]
    x = g.op("Gather", table, g.input("tokens", TensorProto.INT64, [1, "count"]))
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        past = [g.input(f"past.{index}.{part}", TensorProto.FLOAT, [1, key_heads, "past", size]) for part in "kv"]
        present = [g.output(f"present.{index}.{part}") for part in "kv"]
        packed = project(norm(x, f"{layer}.input_layernorm"), *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        settings = dict(num_heads=heads, kv_num_heads=key_heads, do_rotary=1, domain=MICROSOFT)
        attended = g.op("GroupQueryAttention", packed, "", "", *past, *lengths, *turns, outputs=[layer, *present], **settings)
        x = g.op("Add", x, project(attended, f"{layer}.self_attn.o_proj"))
        y = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = project(y, f"{layer}.mlp.gate_proj"), project(y, f"{layer}.mlp.up_proj")
        x = g.op("Add", x, project(g.op("Mul", g.op("Mul", gate, g.op("Sigmoid", gate)), up), f"{layer}.mlp.down_proj"))
    last = norm(g.op("Gather", x, np.array([-1], "int64"), axis=1), "model.norm")
    linear(g, last, table, "float" if precision == "float" else "int8", [g.output("logits")])


folder, output = map(Path, sys.argv[1:])
partial = output.with_suffix(".partial")
model, _, precision = output.stem.partition("-")
if output.suffix == ".gguf":
    convert(folder, Type[precision], partial)
else:
    graph = Graph(folder)
    if model == "resnet":
        resnet(graph)
    else:
        llama(graph, json.loads((folder / "config.json").read_text()), precision)
    graph.save(partial)
partial.replace(output)
