"""Writes cases of the com.microsoft and quantized operators to the file that the argument names.

`slack` is how far integers may be from ONNX Runtime's, which rounds in another order. `error` stands in for
the tolerances where our integer kernels round a float input: it bounds the relative error in the 2-norm.
"""

import sys

import ml_dtypes
import numpy as np
from sketch import case_of, codes, feed, ms, op, positive, rng, weight

u8, i8, f32 = np.uint8, np.int8, np.float32


def int32(*values):
    return np.array(values, "int32")


def every(value, count):
    return [value[index] for index in range(count)]


def activations():
    x = feed(weight(2, 3, 8) * 2)
    yield case_of("Gelu", ms.Gelu(x))
    yield case_of("BiasGelu", ms.BiasGelu(x, weight(8)))
    yield case_of("FastGelu", ms.FastGelu(x), ms.FastGelu(x, weight(8)))
    yield case_of("QuickGelu", ms.QuickGelu(x), ms.QuickGelu(x, alpha=1.0))


def products():
    for flags in range(16):
        names = ["transA", "transB", "transBatchA", "transBatchB"]
        settings = {name: flags >> bit & 1 for bit, name in enumerate(names)}
        y = ms.FusedMatMul(feed(weight(4, 4, 4, 4)), feed(weight(4, 4, 4, 4)), alpha=0.5, **settings)
        yield case_of(f"FusedMatMul {flags}", y)
    image = feed(weight(2, 4, 6, 7))
    for name, values in dict(Relu=[], Tanh=[], Sigmoid=[], LeakyRelu=[0.2], HardSigmoid=[0.3, 0.4], Clip=[-1.0, 2.0]).items():
        settings = {"activation": name, "pads": [1, 0, 1, 2]} | ({"activation_params": values} if values else {})
        yield case_of(f"FusedConv {name}", ms.FusedConv(image, weight(5, 4, 3, 3), weight(5), **settings))
    residual = feed(weight(2, 6, 6, 7))
    yield case_of("FusedConv with a sum", ms.FusedConv(image, weight(6, 2, 1, 1), weight(6), residual, activation="Relu", group=2))
    settings = dict(transB=1, alpha=0.5, activation="LeakyRelu", activation_alpha=0.3)
    yield case_of("FusedGemm", ms.FusedGemm(feed(weight(3, 8)), weight(5, 8), weight(5), **settings))


def norms():
    x, skip = feed(weight(2, 3, 8)), feed(weight(2, 3, 8))
    y = ms.SkipLayerNormalization(x, skip, weight(8), weight(8), weight(8), outputs=4, epsilon=0.01)
    yield case_of("SkipLayerNormalization", y, y[3], ms.SkipLayerNormalization(x, feed(weight(3, 8)), weight(8)))
    y = ms.SkipSimplifiedLayerNormalization(x, skip, weight(8), weight(8), outputs=4, epsilon=0.01)
    yield case_of("SkipSimplifiedLayerNormalization", y, y[3])
    yield case_of("SimplifiedLayerNormalization", op.SimplifiedLayerNormalization(x, weight(8), epsilon=0.01))
    ids, segments = feed(int32([1, 5, 2], [7, 0, 3])), feed(int32([0, 0, 1], [1, 1, 0]))
    mask, positions = feed(int32([1, 1, 1], [1, 0, 0])), feed(int32([4, 2, 0]))
    tables = [weight(9, 8), weight(5, 8), weight(2, 8), weight(8), weight(8)]
    yield case_of("EmbedLayerNormalization", *every(ms.EmbedLayerNormalization(ids, segments, *tables, mask, positions, outputs=3), 3))
    y = ms.EmbedLayerNormalization(ids, None, *tables[:2], None, *tables[3:], outputs=2)
    yield case_of("EmbedLayerNormalization without segments", y)
    tables = [codes("uint8", *table.shape) for table in tables]
    y = ms.QEmbedLayerNormalization(ids, segments, *tables, mask, *positive(5) / 99, *codes("uint8", 5), outputs=2)
    yield case_of("QEmbedLayerNormalization", *every(y, 2))


def attention():
    x, w, b = feed(weight(2, 3, 8)), weight(8, 24) / 3, weight(24)
    masks = {"lengths": int32(3, 1), "ends and starts": int32(3, 3, 0, 1), "keys": int32([1, 1, 0], [0, 1, 1])}
    for name, mask in (masks | {"queries and keys": rng.integers(0, 2, (2, 3, 3)).astype("int32") | np.eye(3, dtype="int32")}).items():
        yield case_of(f"Attention with a mask of {name}", ms.Attention(x, w, b, feed(mask), num_heads=2))
    y = ms.Attention(x, w, b, None, feed(weight(2, 2, 2, 4, 4)), num_heads=2, unidirectional=1, scale=0.3, outputs=2)
    yield case_of("Attention with a past", y, y[1])
    y = ms.Attention(x, w, b, None, None, feed(weight(1, 2, 3, 3)), num_heads=2, qkv_hidden_sizes=[6, 6, 12])
    yield case_of("Attention with a bias and wider values", y)
    q = op.DynamicQuantizeLinear(x, outputs=3)
    y = ms.QAttention(q, codes("int8", 8, 24), b, q[1], positive(24) / 99, feed(int32(3, 2)), q[2], np.zeros(24, i8), num_heads=2)
    yield case_of("QAttention", y)

    k, v = feed(weight(2, 5, 8)), feed(weight(2, 5, 12))
    y = ms.MultiHeadAttention(x, k, v, weight(28), feed(int32(5, 2)), feed(weight(2, 1, 3, 5)), num_heads=2)
    yield case_of("MultiHeadAttention across", y)
    yield case_of("MultiHeadAttention on split keys", ms.MultiHeadAttention(x, feed(weight(2, 2, 5, 4)), feed(weight(2, 2, 5, 4)), num_heads=2))
    past = [feed(weight(2, 2, 4, 4)) for _ in "kv"]
    y = ms.MultiHeadAttention(x, x * 2, x + 1, None, None, None, *past, num_heads=2, unidirectional=1, outputs=3)
    yield case_of("MultiHeadAttention with a past", *every(y, 3))


def rotary():
    tables = [weight(12, 4), weight(12, 4)]
    positions = feed(np.array([[0, 3, 5], [7, 1, 2]]))
    for interleaved in (0, 1):
        yield case_of(f"RotaryEmbedding {interleaved}", ms.RotaryEmbedding(feed(weight(2, 3, 16)), positions, *tables, interleaved=interleaved))
    yield case_of("RotaryEmbedding from a start", ms.RotaryEmbedding(feed(weight(2, 2, 3, 8)), feed(np.array([4])), *tables))
    y = ms.RotaryEmbedding(feed(weight(2, 3, 24)), positions, *tables, num_heads=2, rotary_embedding_dim=8)
    yield case_of("RotaryEmbedding of a part", y)


def group_query():
    def case(name, count, past, lengths, *rest, is_packed=False, **settings):
        batch = len(lengths)
        inputs = [feed(weight(batch, count, 16 * heads)) for heads in ([8] if is_packed else [4, 2, 2])] + [None, None] * is_packed
        caches = [None if past is None else feed(weight(batch, 2, past, 16)) for _ in "kv"]
        sizes = [feed(int32(*lengths) - 1), feed(np.int32(max(lengths)))]
        y = ms.GroupQueryAttention(*inputs, *caches, *sizes, *rest, num_heads=4, kv_num_heads=2, outputs=3, **settings)
        return case_of(f"GroupQueryAttention {name}", *every(y, 3))

    tables = [weight(16, 8), weight(16, 8)]
    yield case("on a prompt", 5, None, [5, 5])
    yield case("on an empty past", 5, 0, [5], *tables, do_rotary=1)
    yield case("on a token", 1, 6, [7, 7], *tables, do_rotary=1, rotary_interleaved=1, is_packed=True)
    yield case("on sequences of two lengths", 1, 6, [7, 4], *tables, do_rotary=1)
    yield case("on a later prompt", 3, 4, [7], scale=0.1, softcap=0.8)
    yield case("in a longer buffer", 1, 9, [5])
    yield case("in a window", 6, 0, [6], local_window_size=3)
    yield case("at positions", 1, 3, [4, 4], *tables, feed(np.array([[9], [2]])), feed(weight(2, 1, 1, 4)), do_rotary=1)
    yield case("with sinks", 4, 0, [4], None, None, None, None, weight(4))
    yield case("with a smooth softmax", 4, 0, [4], smooth_softmax=1)


def blocks():
    x = feed(weight(2, 3, 80))
    for bits, size in [(4, 16), (4, 32), (4, 128), (8, 32), (2, 32)]:
        count = -(-80 // size)
        inputs = [x, codes("uint8", 12, count, size * bits // 8), weight(12, count) / 9]
        settings = dict(K=80, N=12, bits=bits, block_size=size)
        points = codes("uint8", 12, -(-count * bits // 8))
        results = [ms.MatMulNBits(*inputs, **settings), ms.MatMulNBits(*inputs, points, None, weight(12), **settings)]
        if bits == 4:
            results.append(ms.MatMulNBits(*inputs, positive(12, count) * 8, **settings))
        yield case_of(f"MatMulNBits of {bits} bits in blocks of {size}", *results, error=0.01)
    ids = feed(np.array([[0, 4], [-1, 2]]))
    for bits in (4, 8):
        inputs = [codes("uint8", 6, 48 * bits // 8), ids, weight(6, 3)]
        results = [ms.GatherBlockQuantized(*inputs, points, bits=bits, block_size=16) for points in (None, codes("uint8", 6, -(-3 * bits // 8)))]
        yield case_of(f"GatherBlockQuantized of {bits} bits in bytes", *results)
    for dtype, low in [(ml_dtypes.int4, -8), (ml_dtypes.uint4, 0)]:
        data, points = (rng.integers(low, low + 16, shape).astype(dtype) for shape in [(6, 32), (6, 2)])
        results = [ms.GatherBlockQuantized(data, ids, weight(6, 2), each, block_size=16, gather_axis=axis) for each, axis in [(None, 0), (points, 0), (points, 1)]]
        yield case_of(f"GatherBlockQuantized of {dtype.__name__}", *results, opset=21)
        y = op.QuantizeLinear(feed(weight(6, 32) * 9), positive(6, 2), points, block_size=16)
        yield case_of(f"QuantizeLinear to {dtype.__name__}", op.DequantizeLinear(y, positive(6, 2), points, block_size=16), opset=21)


def dynamic():
    x, a = feed(weight(2, 3, 40)), feed(codes("uint8", 2, 3, 40))
    w, scales = codes("int8", 40, 12), positive(12) / 99
    yield case_of("DynamicQuantizeMatMul", ms.DynamicQuantizeMatMul(x, w, scales, None, weight(12)), atol=1e-4)
    y = ms.DynamicQuantizeMatMul(x, codes("uint8", 40, 12), f32(0.01), u8(99))
    yield case_of("DynamicQuantizeMatMul with a zero point", y, atol=1e-4)
    y = ms.MatMulIntegerToFloat(a, w, f32(0.02), scales, u8(120), codes("int8", 12), weight(12))
    yield case_of("MatMulIntegerToFloat", y, atol=1e-4)
    for tables in [(2,), (2, 32)]:
        parts = [each for _ in "wr" for each in (positive(*tables) / 300, np.zeros(tables, i8))]
        inputs = [feed(weight(4, 3, 20)), codes("int8", 2, 20, 32), codes("int8", 2, 8, 32), weight(2, 64), None, None, None, None]
        y = ms.DynamicQuantizeLSTM(*inputs, *parts, hidden_size=8, direction="bidirectional", outputs=3)
        yield case_of(f"DynamicQuantizeLSTM with scales {tables}", *every(y, 3))


def static():
    def operand(*shape):
        return [feed(codes("uint8", *shape)), f32(rng.uniform(0.01, 0.03)), u8(rng.integers(100, 150))]

    def case(name, *results):
        return case_of(name, *results, slack=1)

    out = [f32(0.04), u8(110)]
    yield case("QLinearAdd", ms.QLinearAdd(*operand(2, 3, 4), *operand(4), *out))
    yield case("QLinearMul", ms.QLinearMul(*operand(2, 3, 4), *operand(3, 1), *out))
    yield case("QLinearSigmoid", ms.QLinearSigmoid(*operand(20), f32(1 / 256), u8(0)))
    yield case("QLinearLeakyRelu", ms.QLinearLeakyRelu(*operand(20), *out, alpha=0.3))
    yield case("QLinearWhere", ms.QLinearWhere(feed(weight(20) > 0), *operand(20), *operand(20), *out))
    yield case("QLinearConcat", ms.QLinearConcat(*out, *operand(2, 3), *operand(2, 5), axis=1))
    for opset in (11, 13):
        yield case(f"QLinearSoftmax {opset}", ms.QLinearSoftmax(*operand(2, 3, 4), f32(1 / 256), u8(0), axis=1, opset=opset))
    yield case("QLinearGlobalAveragePool", ms.QLinearGlobalAveragePool(*operand(2, 3, 4, 4), *out))
    yield case("QLinearAveragePool", ms.QLinearAveragePool(*operand(2, 3, 6, 6), *out, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    bias = rng.integers(-999, 999, 8).astype("int32")
    inputs = [*operand(3, 24), codes("int8", 8, 24), positive(8) / 300, np.zeros(8, i8), bias]
    yield case("QGemm", ms.QGemm(*inputs, *out, transB=1))
    inputs = [*operand(24, 3), codes("int8", 24, 8), f32(0.01), i8(0), bias]
    yield case_of("QGemm to floats", ms.QGemm(*inputs, transA=1, alpha=0.5))
    yield case("QLinearMatMul", op.QLinearMatMul(*operand(2, 3, 24), codes("int8", 24, 8), positive(8) / 300, np.zeros(8, i8), *out))
    for groups in (1, 2, 8):
        filters = [codes("int8", 8, 8 // groups, 3, 3), positive(8) / 300, np.zeros(8, i8)]
        yield case(f"QLinearConv in {groups} groups", op.QLinearConv(*operand(2, 8, 5, 6), *filters, *out, bias, group=groups, pads=[1, 0, 2, 1]))


with open(sys.argv[1], "w") as file:
    for family in (activations, products, norms, attention, rotary, group_query, blocks, dynamic, static):
        file.writelines(family())
