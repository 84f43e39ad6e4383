"""Writes graphs for the passes to the file that the argument names.

`fires` lists passes that must change a case. `left` has kinds of node, and how many of each must remain. A
case that is named "not ..." looks like a pattern, and is not one.
"""

import sys

import numpy as np
from onnx import TensorProto
from sketch import case_of, codes, feed, ints, op, positive, weight

u8, f32 = np.uint8, np.float32
LOWEST = np.finfo("float32").min


def case(name, results, fires, left, **settings):
    results = results if isinstance(results, list) else [results]
    return case_of(name, *results, fires=fires.split(), left=left, **settings)


def size(x, dim):
    return op.Unsqueeze(op.Gather(op.Shape(x), np.int64(dim)), ints(0))


def reshape(x, *sizes):
    return op.Reshape(x, op.Concat(*(ints(each) if isinstance(each, int) else each for each in sizes), axis=0))


def turn(x, *order):
    return op.Transpose(x, perm=order)


def mean(x, *axes, **settings):
    return op.ReduceMean(x, ints(*axes), **settings)


def tokens(*shape):
    return feed(weight(*shape), "batch", "length", *shape[2:])


def shapes():
    x = tokens(2, 3, 8)
    y = x @ weight(8, 12)
    yield case("sizes that stay", reshape(y, size(y, 0), size(x, 1), 3, 4), "simplifyShapes", {"Shape": 0})
    yield case("a lone unknown size", reshape(x, size(x, 0) * size(x, 1), 8), "simplifyShapes", {"Shape": 0})
    yield case("a known size", op.Slice(x, ints(0), size(x, 2) / ints(3), ints(2)), "simplifyShapes", {"Shape": 0})
    yield case("a slice of all", op.Relu(op.Slice(x, ints(0), size(x, 1), ints(1))), "simplifyShapes", {"Slice": 0})
    yield case("sizes that change places", [reshape(x, size(x, 1), size(x, 0), 8), reshape(-x, size(-x, 1), size(-x, 0), 8)], "simplifyShapes", {"Shape": 1})
    yield case("not sizes of one name", [size(x, 1), size(tokens(2, 5, 8), 1)], "", {"Shape": 2}, hasNoGradient=True)
    yield case("not a size, which could be -1", op.Equal(size(x, 1) - ints(4), ints(-1)), "", {"Equal": 1}, hasNoGradient=True)
    yield case("not a size, but data", op.Shape(reshape(x, feed(ints(-1)), feed(ints(0)), 4)), "", {"Reshape": 1}, hasNoGradient=True)
    empty = tokens(0, 3, 8)
    yield case("not an empty batch beside -1", reshape(empty, size(empty, 0), size(empty, 1) * ints(2), 4), "", {"Reshape": 1})
    yield case("transposes", [turn(turn(x, 1, 2, 0), 2, 0, 1) * 1 + 2, turn(turn(x, 1, 2, 0), 1, 2, 0)], "removeIdentities", {"Transpose": 1, "Mul": 0})
    yield case("not a one, which adds dims", x * np.ones((1, 1, 1, 1), f32), "", {"Mul": 1})


def activations():
    x = feed(weight(3, 16) * 2)
    erf = op.Erf(x / 2**0.5) + 1
    spellings = [x * erf * 0.5, (0.5 * x) * erf, x * (0.5 * (1 + op.Erf(x * 0.5**0.5))), (0.5 * x) * (1 - op.Erf(-x * 0.5**0.5))]
    root = (2 / np.pi) ** 0.5
    spellings += [0.5 * x * (1 + op.Tanh(root * (x + 0.044715 * cube))) for cube in (x**3, x * x * x)]
    spellings += [0.5 * x * (1 + op.Tanh(x * root * (1 + 0.044715 * x * x)))]
    for index, y in enumerate(spellings):
        yield case(f"GELU {index}", y, "fuseActivations", {"Gelu": 1, "Mul": 0})
    yield case("SiLU", op.Sigmoid(x) * x, "fuseActivations", {"Sigmoid": 0})
    yield case("Mish", x * op.Tanh(op.Softplus(x)), "fuseActivations", {"Mish": 1})
    for index, y in enumerate([x * op.HardSigmoid(x, alpha=1 / 6), x * op.Clip(x + 3, 0, 6) / 6]):
        yield case(f"hard swish {index}", y, "fuseActivations", {"HardSwish": 1})
    powers = op.Exp(x - op.ReduceMax(x, ints(1)))
    yield case("softmax", powers / op.ReduceSum(powers, ints(-1)), "fuseActivations", {"Softmax": 1})
    shifted = x - op.ReduceMax(x, ints(0))
    yield case("log softmax", shifted - op.Log(op.ReduceSum(op.Exp(shifted), ints(0))), "fuseActivations", {"LogSoftmax": 1})

    def atan2(y, x):
        angle = op.Atan(y / x)
        return op.Where(op.Less(x, 0), op.Where(op.Greater(y, 0), angle + np.pi, angle - np.pi), angle)

    spectrum = op.DFT(feed(weight(1, 8, 2)), axis=1)
    y = atan2(*(op.Gather(spectrum, np.int64(part), axis=2) for part in (1, 0)))
    yield case("a phase", y, "fuseActivations", {"Phase": 1, "Div": 0})
    yield case("not a phase", atan2(feed(np.zeros((3, 16), f32)), x), "", {"Phase": 0})
    yield case("not softmax", powers / op.ReduceSum(powers, ints(0)), "", {"Softmax": 0})
    yield case("not GELU", [x * (op.Erf(x / 1.41) + 1) * 0.5, -x * erf * 0.5], "", {"Gelu": 0})
    yield case("not hard swish", [x * op.HardSigmoid(x), x * op.Clip(x + 3, 0, 5) / 6], "", {"HardSwish": 0})


def norms():
    x = tokens(2, 8, 8)

    def layer(axes, other=None):
        d = x - mean(x, *axes)
        return d / op.Sqrt(mean(d**2, *(other or axes)) + 0.01)

    one = {"Normalize": 1, "ReduceMean": 0, "Mul": 0}
    yield case("layer norm", layer([-1], [2]) * weight(8) + weight(8), "fuseNorms", one | {"Add": 0})
    yield case("a norm over channels", layer([1]) * weight(8) + weight(8, 1), "fuseNorms", one)
    yield case("a norm over two dims", layer([0, 2]), "fuseNorms", one)
    yield case("a norm with one weight", layer([-1]) * weight(1), "fuseNorms", one)
    for index, inverse in enumerate([lambda v: 1 / op.Sqrt(v), lambda v: op.Reciprocal(op.Sqrt(v)), lambda v: v**-0.5]):
        yield case(f"RMS norm {index}", weight(8) * (x * inverse(mean(x * x, -1) + 0.01)) + weight(8), "fuseNorms", one)
    m = mean(x, -1)
    d = x - m
    factor = op.Reciprocal(op.Sqrt(mean(d * d, -1) + 0.01)) * weight(8)
    yield case("TensorFlow's layer norm", x * factor + (weight(8) - m * factor), "fuseNorms", one)
    variance = op.Max(0, mean(x * x, -1) - m * m)
    yield case("Flax's layer norm", d * (op.Reciprocal(op.Sqrt(variance + 0.01)) * weight(8)), "fuseNorms", one)

    def spread(reduced):
        return op.Expand(reshape(reduced, size(x, 0), size(x, 1), 1), op.Shape(x))

    m, square = (op.ReduceSum(each, ints(2), keepdims=0) * 0.125 for each in (x, x * x))
    y = (x - spread(m)) * (op.Reciprocal(op.Sqrt(reshape(op.Max(0, square - m * m), 0, 0, 1) + 0.01)) * weight(8))
    yield case("JAX's layer norm", y, "restoreReductions fuseNorms", one | {"Expand": 0, "ReduceSum": 0})
    powers = op.Exp(x - spread(op.Max(-np.inf, op.ReduceMax(x, ints(2), keepdims=0))))
    y = powers / spread(op.ReduceSum(powers, ints(2), keepdims=0))
    yield case("JAX's softmax", y, "restoreReductions fuseActivations", {"Softmax": 1, "Expand": 0})
    y = x - op.Unsqueeze(op.ReduceSum(x, ints(1), keepdims=0) * 0.25, ints(2))
    yield case("not the dim that was dropped", y, "", {"Unsqueeze": 1, "ReduceMean": 0})
    yield case("not one axis", layer([1], [2]), "", {"ReduceMean": 1})
    yield case("not keeping its dim", x / op.Sqrt(mean(x**2, 0, keepdims=0) + 0.01), "", {"Normalize": 0})


def rotary():
    x = feed(weight(2, 3, 5, 8), "batch", 3, "length", 8)
    half = size(x, 3) / ints(2)
    a, b = op.Slice(x, ints(0), half, ints(3)), op.Slice(x, half, ints(2**62), ints(-1))
    angles = feed(weight(1, 5, 4), 1, "length", 4)
    cos, sin = (op.Unsqueeze(f(op.Concat(angles, angles, axis=-1)), ints(1)) for f in (op.Cos, op.Sin))
    turned = op.Concat(-b, a, axis=-1)
    yield case("rotary embedding", x * cos + turned * sin, "fuseRotary", {"Rotate": 1, "Neg": 0})
    positions = feed(np.array([[0, 2, 4, 6, 1]]))
    tables = [op.Gather(np.tile(weight(7, 4), 2), positions) for _ in "cs"]
    yield case("rotary embedding from tables", x * tables[0] + turned * tables[1], "fuseRotary", {"Rotate": 1})
    halves = op.Split(x, axis=3, num_outputs=2, outputs=2)
    c, s = op.Cos(angles), op.Sin(angles)
    yield case("rotary embedding by halves", op.Concat(halves[0] * c - halves[1] * s, halves[1] * c + halves[0] * s, axis=3), "fuseRotary", {"Rotate": 1})
    even, odd = (op.Slice(x, ints(start), ints(99), ints(3), ints(2)) for start in (0, 1))
    woven = reshape(op.Concat(op.Unsqueeze(-odd, ints(-1)), op.Unsqueeze(even, ints(4)), axis=-1), 0, 0, 0, -1)
    yield case("interleaved rotary embedding", x * weight(5, 4).repeat(2, 1) + woven * weight(5, 4).repeat(2, 1), "fuseRotary", {"Rotate": 1})
    yield case("not one angle to a pair", [x * weight(5, 8) + turned * sin, x * cos + woven * sin], "fuseRotary", {"Rotate": 2})
    yield case("not rotary", x * cos + op.Concat(-a, b, axis=-1) * sin, "", {"Rotate": 0})


def attention():
    q, k, v = (feed(weight(2, 4, length, 8), "batch", 4, f"length{length}", 8) for length in (3, 5, 5))
    scores = q @ turn(k, 0, 1, 3, 2)
    shown = weight(2, 1, 3, 5) > 0
    shown[0, 0, 0], shown[1, 0, 0] = False, True
    fused = {"FusedAttention": 1, "Softmax": 0}

    def attend(scores, axis=-1):
        return op.Softmax(scores, axis=axis) @ v

    def guarded(scores, values=v):
        weights = op.Softmax(scores)
        return op.Where(op.IsNaN(weights), 0, weights) @ values

    yield case("attention", attend(scores / 3, 3), "fuseAttention", fused | {"Div": 0})
    yield case("attention with a lowest mask", attend(scores * 0.3 + feed(np.where(shown, 0, LOWEST).astype(f32))), "fuseAttention", fused)
    for fill in (-1e4, -1e9, LOWEST):
        yield case(f"attention that fills with {fill}", attend(op.Where(feed(~shown), float(fill), scores)), "fuseAttention", fused)
    yield case("attention with two masks", attend(op.Where(feed(shown), scores, LOWEST) + feed(weight(4, 1, 5))), "fuseAttention", fused)
    both = (q * 0.5) @ (turn(k, 0, 1, 3, 2) * 0.5)
    y = guarded(both + op.Where(feed(shown), 0, -np.inf))
    # Unfused, the gradient of the row that sees nothing is NaN.
    yield case("attention with a guard", y, "fuseAttention", fused | {"Mul": 0}, hasNoGradient=True)
    yield case("attention whose mask adds a dim", attend(scores + feed(weight(3, 1, 1, 3, 5))), "fuseAttention", fused)
    yield case("attention on one query head", attend(feed(weight(1, 3, 8)) @ turn(k, 0, 1, 3, 2)), "fuseAttention", fused)

    def repeated(dim):
        x = feed(weight(2, 2, 5, 8), "batch", 2, "keys", 8)
        sizes = [size(x, 0), ints(2), ints(2), size(x, 2), ints(8)]
        return reshape(op.Expand(op.Unsqueeze(x, ints(dim)), op.Concat(*sizes, axis=0)), sizes[0], 4, sizes[3], 8)

    yield case("grouped heads", guarded(q @ turn(repeated(2), 0, 1, 3, 2), repeated(2)), "fuseAttention", fused | {"Expand": 0})
    yield case("not grouped heads, but tiled", guarded(q @ turn(repeated(1), 0, 1, 3, 2), repeated(1)), "fuseAttention", {"Expand": 2})
    flat = turn(reshape(k, -1, size(k, 2), 8), 0, 2, 1)
    yield case("keys that are flattened to turn", attend(q @ reshape(flat, size(k, 0), 4, 8, size(k, 2))), "fuseAttention", fused | {"Reshape": 0})

    x = tokens(2, 5, 32)
    batch, length = size(x, 0), size(x, 1)
    heads = [reshape(turn(reshape(x @ weight(32, 32) * 0.2, batch, length, 4, 8), 0, 2, 1, 3), batch * ints(4), -1, 8) for _ in "qkv"]
    apart = reshape(heads[0] @ turn(heads[1], 0, 2, 1), batch, 4, length, length) + feed(weight(2, 1, 5, 5))
    yield case("heads in the batch", op.Softmax(reshape(apart, batch * ints(4), length, length)) @ heads[2], "fuseAttention", fused)

    a, b = tokens(2, 3, 4, 8), tokens(2, 5, 4, 8)
    y = op.Einsum(op.Softmax(op.Einsum(b, a * 0.3, equation="aecd,abcd->acbe")), -b, equation="acbe,aecd->abcd")
    yield case("attention in Einsum", y, "lowerEinsum fuseAttention", fused | {"Einsum": 0})
    yield case("not one product", [op.Einsum(a, a, equation=text) for text in ("abcd,abcd->badc", "abcd,efcd->abef")], "", {"Einsum": 2})

    unfused = {"FusedAttention": 0}
    yield case("not over the keys", attend(scores, 2), "", unfused)
    yield case("not hiding", attend(op.Where(feed(shown), scores, -2)), "", unfused)
    yield case("not scaled first", attend((scores + feed(weight(3, 5))) * 0.5), "", unfused)
    weights = op.Softmax(scores)
    yield case("not the only use", [weights @ v, weights], "", unfused)


def products():
    x = tokens(2, 3, 16)
    yield case("a bias", weight(8) + x @ weight(16, 8), "fuseLinear", {"Linear": 1, "Add": 0})
    yield case("not a bias", x @ weight(16, 3) + weight(3, 1), "fuseLinear", {"Add": 1})
    rows = feed(weight(3, 16))
    y = op.BatchNormalization(op.Gemm(rows, weight(8, 16), weight(1, 8), transB=1), weight(8), weight(8), weight(8), positive(8))
    yield case("a product and a batch norm", y, "fuseLinear foldChannelwise", {"Linear": 1, "BatchNormalization": 0, "Add": 0})
    y = op.BatchNormalization(x @ weight(16, 3), weight(3), weight(3), weight(3), positive(3))
    yield case("not a batch norm of the columns", y, "", {"BatchNormalization": 1})
    parts = [x @ weight(16, 8) + weight(8), x @ weight(16, 4), x @ weight(16, 12) + weight(12)]
    yield case("three products of one input", [turn(part, 0, 2, 1) for part in parts], "joinProducts", {"Linear": 1})

    hidden = x @ weight(16, 16) + x
    y = op.LayerNormalization(hidden + op.Relu(hidden @ weight(16, 8)) @ weight(8, 16) * weight(3, 1), weight(16))
    for index in (0, -1):
        yield case(f"token {index} alone", op.Gather(y, np.int64(index), axis=1), "computeOneRow", {"Linear": 3})
    yield case("not a token alone", [op.Gather(y, np.int64(0), axis=1), y], "", {"Slice": 0})
    yield case("not a token, but a feature", op.Gather(y, np.int64(0), axis=2), "", {"Slice": 0})

    image = feed(weight(2, 4, 6, 6))
    for kind, shape in [("Conv", (6, 4, 1, 1)), ("ConvTranspose", (4, 6, 2, 2))]:
        y = op.BatchNormalization(getattr(op, kind)(image, weight(*shape)), weight(6), weight(6), weight(6), positive(6), epsilon=0.1)
        yield case(f"{kind} and a batch norm", y, "foldChannelwise", {"BatchNormalization": 0})
    y = op.Conv(image, weight(6, 4, 1, 1), weight(6))
    yield case("scales and shifts", (y * weight(1, 6, 1, 1) - weight(6, 1, 1)) / 3 + 2, "foldChannelwise", {"Mul": 0, "Sub": 0, "Div": 0, "Add": 0})
    yield case("not a scale of channels", y * weight(6), "", {"Mul": 1})
    yield case("not the only use of a result", [y * 2, y], "", {"Mul": 1})

    def padded(*settings, **attributes):
        return op.Conv(op.Pad(image, *settings, **attributes), weight(3, 4, 3, 3), pads=[1, 0, 0, 1], strides=[2, 2])

    amounts = ints(0, 0, 1, 2, 0, 0, 0, 1)
    yield case("padding", padded(amounts), "foldPadding", {"Pad": 0})
    yield case("not padding with zeros", [padded(amounts, 1), padded(amounts, mode="reflect"), padded(-amounts)], "", {"Pad": 3})


def quantized():
    def dynamic(x, kind, w, scale, point, **settings):
        q = op.DynamicQuantizeLinear(x, outputs=3)
        return getattr(op, kind)(q, w, q[2], point, **settings), q[1] * scale

    def rescaled(product, scale):
        return op.Cast(product, to=TensorProto.FLOAT) * scale

    def case_without_gradient(*arguments, **settings):
        return case(*arguments, hasNoGradient=True, **settings)

    x, image = tokens(2, 3, 40), feed(weight(2, 8, 9))
    passes, tolerance = "fuseRescaling fuseRounding packWeights", {"atol": 2e-4}
    y = rescaled(*dynamic(x, "MatMulInteger", codes("uint8", 40, 12), f32(0.01), u8(99))) + weight(12)
    yield case_without_gradient("a dynamic product", y, passes, {"Linear": 1, "MatMulInteger": 0, "Add": 0}, **tolerance)
    parts = [rescaled(*dynamic(x, "MatMulInteger", codes("int8", 40, 16), positive(16) / 99, codes("int8", 16))) for _ in "qkv"]
    yield case_without_gradient("three dynamic products", [turn(part, 0, 2, 1) for part in parts], f"{passes} joinProducts", {"Linear": 1}, **tolerance)
    product, scale = dynamic(image, "ConvInteger", codes("uint8", 6, 8, 3), f32(0.01), u8(99), pads=[2, 2], dilations=[2])
    bias = op.Reshape(op.Cast(op.Floor(weight(6) / scale), to=TensorProto.INT32), ints(1, -1, 1))
    yield case_without_gradient("a dynamic convolution", rescaled(product + bias, scale), passes, {"QuantizedConv": 1, "ConvInteger": 0, "DynamicQuantizeLinear": 0}, **tolerance)
    y = rescaled(*dynamic(x, "MatMulInteger", codes("int8", 40, 3), positive(3, 1) / 99, None))
    yield case_without_gradient("not a scale of columns", y, "", {"MatMulInteger": 1}, **tolerance)

    def rounded(x, scale=0.02, point=100, between=lambda q: q, back=None):
        return op.DequantizeLinear(between(op.QuantizeLinear(x, scale, u8(point))), back or scale, u8(point))

    filters = op.DequantizeLinear(codes("int8", 6, 8, 3), positive(6) / 99, np.zeros(6, "int8"), axis=0)
    yield case_without_gradient("a convolution between pairs", op.Conv(rounded(image), filters, weight(6), pads=[1, 1]), "fuseRounding packWeights", {"QuantizedConv": 1, "QuantizeLinear": 0}, **tolerance)
    matrix = op.DequantizeLinear(codes("int8", 5, 72), positive(5) / 99, axis=0)
    y = op.Gemm(rounded(image, between=op.Flatten), matrix, weight(5), transB=1)
    yield case_without_gradient("a pair around a view", y, "fuseRounding packWeights", {"Linear": 1, "QuantizeLinear": 0, "DequantizeLinear": 0}, **tolerance)
    yield case_without_gradient("not a pair", rounded(image, back=0.03), "", {"QuantizeLinear": 1})
    table = op.DequantizeLinear(codes("int8", 9, 16), positive(9), axis=0)
    yield case_without_gradient("an embedding", op.Gather(table, feed(ints(3, 8))), "packWeights", {"DequantizeLinear": 0})
    y = x @ op.DequantizeLinear(codes("int8", 40, 8), positive(40) / 99, axis=0)
    yield case_without_gradient("not scales of the columns", y, "", {"Linear": 1}, **tolerance)


def all_cases():
    for family in (shapes, activations, norms, rotary, attention, products, quantized):
        yield from family()


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file:
        file.writelines(all_cases())
