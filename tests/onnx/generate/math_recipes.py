"""Random nodes that compute element by element, reduce or multiply."""

from builder import ANY, FLOATS, NUMBERS, recipe

SMOOTH = "Abs Neg Relu Sigmoid Tanh Exp Erf Sin Cos Atan Sinh Cosh Asinh Softplus Softsign HardSwish Mish".split()
REDUCTIONS = "Sum Mean Max Min Prod L1 L2 SumSquare LogSumExp LogSum".split()
INTEGERS = ["int64", "int32", "uint8", "int8", "uint32", "uint64"]


def above_zero(b, x):
    return b.add("Add", b.add("Abs", x), b.constant(1, x.dtype))


@recipe
def smooth(b):
    b.add(b.choice(SMOOTH), b.pick(NUMBERS, range(5), empty=True))


@recipe
def with_domain(b):
    x = b.pick()
    if b.coin():
        return b.add(b.choice(["Sqrt", "Log", "Reciprocal"]), above_zero(b, x))
    return b.add(b.choice(["Asin", "Acos", "Atanh", "Tan"]), b.add("Mul", b.add("Tanh", x), b.constant(0.9, x.dtype)))


@recipe
def activation(b):
    kind = b.choice(["LeakyRelu", "Elu", "Selu", "Celu", "HardSigmoid", "Swish", "Gelu", "PRelu"])
    x = b.pick()
    if kind == "PRelu":
        return b.add(kind, x, b.partner(x))
    if kind == "Gelu":
        return b.add(kind, x, approximate=b.maybe("tanh"))
    return b.add(kind, x, alpha=b.maybe(b.uniform(0.1, 2)))


@recipe
def steps(b):
    kind = b.choice(["Floor", "Ceil", "Round", "Sign", "ThresholdedRelu", "Shrink", "IsNaN", "IsInf"])
    options = {"lambd": 1.0, "bias": b.maybe(1.0)} if kind == "Shrink" else {}
    b.add(kind, b.pick(NUMBERS, exact=True), exact=True, **options)


@recipe
def arithmetic(b):
    for _ in range(b.randint(1, 3)):
        x = b.pick(NUMBERS, range(5), empty=True)
        b.add(b.choice(["Add", "Sub", "Mul"]), *b.sample([x, b.partner(x)], 2))


@recipe
def division(b):
    x = b.pick(NUMBERS, exact=True)
    divisor = b.array(x.shape[-1:], x.dtype)
    divisor[divisor == 0] = 3
    if b.coin():
        return b.add("Div", x, b.constant(divisor))
    return b.add("Mod", x, b.constant(divisor), fmod=1 if "float" in x.dtype else b.randint(0, 1))


@recipe
def power(b):
    x = b.pick(FLOATS + ["int64", "int32"])
    dtype = b.choice([x.dtype, "int64", "float32"]) if b.opset >= 12 else x.dtype
    if b.coin() or "int" in x.dtype:
        return b.add("Pow", x, b.constant(b.choice([0, 1, 2, 3]), dtype))
    return b.add("Pow", above_zero(b, x), b.weight(x.shape[-1:], dtype))


@recipe
def variadic(b):
    x = b.pick(NUMBERS)
    b.add(b.choice(["Sum", "Mean", "Max", "Min"]), x, *[b.partner(x) for _ in range(b.randint(0, 2))])


@recipe
def clip(b):
    x = b.pick(NUMBERS)
    if b.opset < 11:
        return b.add("Clip", x, min=b.maybe(-0.5), max=b.maybe(1.0), exact=True)
    return b.add("Clip", x, b.maybe(b.weight([], x.dtype)), b.maybe(b.weight([], x.dtype)), exact=True)


@recipe
def compare(b):
    x = b.pick(NUMBERS, exact=True, empty=True)
    mask = b.add(b.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]), x, b.partner(x, True))
    if b.coin():
        mask = b.add(b.choice(["And", "Or", "Xor"]), b.add("Not", mask), b.partner(mask))
    b.add("Where", mask, x, b.partner(x), exact=True)


@recipe
def bits(b):
    x = b.pick(INTEGERS)
    if b.coin(0.3):
        return b.add("BitShift", x, b.weight([], x.dtype), direction=b.choice(["LEFT", "RIGHT"]))
    return b.add(b.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), b.add("BitwiseNot", x), b.partner(x))


@recipe
def reduce(b):
    kind = b.choice(REDUCTIONS)
    x = above_zero(b, b.pick()) if "Log" in kind else b.pick(NUMBERS, range(5))
    opset = 13 if kind == "Sum" else 18
    options = {"keepdims": b.maybe(0), "noop_with_empty_axes": b.since(opset, b.maybe(1))}
    b.add_with_list(f"Reduce{kind}", x, opset, "axes", b.axes(x.rank) if b.coin(0.8) else None, **options)


@recipe
def positions(b):
    x = b.pick(NUMBERS, exact=True)
    options = {"axis": b.axis(x.rank), "keepdims": b.maybe(0), "select_last_index": b.since(12, b.maybe(1))}
    b.add(b.choice(["ArgMax", "ArgMin"]), x, **options)


@recipe
def top_k(b):
    x = b.pick(NUMBERS, exact=True)
    axis = b.axis(x.rank)
    count = b.randint(1, x.shape[axis])
    options = {"axis": axis, "largest": b.since(11, b.maybe(0)), "k": None if b.opset >= 10 else count}
    b.add("TopK", x, b.longs(b.since(10, [count])), outputs=2, exact=True, **options)


@recipe
def unique(b):
    x = b.pick(ANY, exact=True)
    b.add("Unique", x, axis=b.maybe(b.axis(x.rank)), sorted=b.maybe(0), outputs=4, exact=True)


@recipe
def scan(b):
    x = b.pick(NUMBERS, empty=True)
    b.add(b.choice(["CumSum", "CumProd"]), x, b.longs(b.axis(x.rank)), exclusive=b.maybe(1), reverse=b.maybe(1))


@recipe
def softmax(b):
    kind = b.choice(["Softmax", "Softmax", "LogSoftmax", "Hardmax"])
    x = b.pick(ranks=range(2, 5), exact=kind == "Hardmax")
    b.add(kind, x, axis=b.maybe(b.axis(x.rank)))


@recipe
def matmul(b):
    x = b.pick(FLOATS + ["int64", "int32"], empty=True)
    columns = b.choice([1, 3, 8, 17])
    shape = b.choice([[x.shape[-1]], [x.shape[-1], columns], x.shape[:-2] + [x.shape[-1], columns]])
    y = b.add("MatMul", x, b.weight(shape, x.dtype))
    if b.coin():
        b.add("Add", y, b.partner(y))


@recipe
def gemm(b):
    x = b.pick(ranks=[2])
    flips = b.integers(2, 0, 1)
    rows, depth = x.shape[:: -1 if flips[0] else 1]
    columns = b.randint(1, 9)
    weight = b.weight([depth, columns][:: -1 if flips[1] else 1], x.dtype)
    bias = b.weight(b.choice([[], [columns], [1, columns], [rows, 1], [rows, columns]]), x.dtype)
    factors = {"alpha": b.maybe(0.5), "beta": b.choice([None, None, 0.0, 2.0])}
    b.add("Gemm", x, weight, bias if b.coin(0.8) else None, transA=flips[0], transB=flips[1], **factors)


@recipe
def einsum(b):
    x = b.pick(ranks=[3])
    equation = b.choice(["bij,kj->bik", "...j,kj->...k", "bij, kj", "Bij,kj->kB", "bij,kj->j"])
    b.add("Einsum", x, b.weight([b.randint(1, 5), x.shape[2]], x.dtype), equation=equation)


@recipe
def fourier(b):
    x = b.pick(["float32"], range(2, 4))
    x = b.add_with_list("Unsqueeze", x, 13, "axes", [x.rank])
    is_complex = b.coin()
    if is_complex:
        x = b.add("Concat", x, b.add("Sin", x), axis=x.rank - 1)
    axis = b.randint(1, x.rank - 2)
    options = {"inverse": b.maybe(1)} if is_complex else {"onesided": b.maybe(1)}
    length = b.longs(b.maybe(b.randint(2, 9)))
    b.add("DFT", x, length, b.longs(b.since(20, axis)), axis=None if b.opset >= 20 else axis, **options)


@recipe
def spectrogram(b):
    size = b.choice([8, 12, 16])
    window = b.add(b.choice(["HannWindow", "HammingWindow", "BlackmanWindow"]), b.longs(size), periodic=b.maybe(0))
    signal = b.variable(b.array([2, 40, 1]))
    b.add("STFT", signal, b.longs(b.randint(1, 9)), b.maybe(window), b.longs(size), onesided=b.maybe(0))


@recipe
def count_ngrams(b):
    pairs = b.sample([[first, second] for first in range(3) for second in range(3)], 4)
    pool = {"pool_int64s": [0, 2] + sum(pairs, []) + [1, 0, 1], "ngram_counts": [0, 2, 10]}
    lengths = {"min_gram_length": b.randint(1, 2), "max_gram_length": b.randint(2, 3), "max_skip_count": b.randint(0, 3)}
    weighting = {"mode": b.choice(["TF", "IDF", "TFIDF"]), "weights": b.maybe(b.array([7]).tolist())}
    x = b.feed(b.numbers.integers(0, 3, b.choice([[9], [2, 7]])))
    b.add("TfIdfVectorizer", x, ngram_indexes=b.sample(range(7), 7), **pool, **lengths, **weighting)
