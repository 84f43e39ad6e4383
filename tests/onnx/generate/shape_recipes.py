"""Random nodes that move elements and compute nothing."""

import math

import numpy as np
from builder import ANY, NUMBERS, recipe
from onnx import helper, numpy_helper

INT64_MAX = 2**63 - 1


@recipe
def transpose(b):
    x = b.pick(ANY, empty=True)
    b.add("Transpose", x, perm=b.sample(range(x.rank), x.rank) if b.coin(0.8) else None, exact=True)


@recipe
def reshape(b):
    x = b.pick(ANY, empty=True)
    kept = b.randint(0, x.rank)
    shape = [b.choice([0, size]) for size in x.shape[:kept]] + b.choice([[-1], [1, -1], x.shape[kept:][::-1]])
    b.add("Reshape", x, b.longs(shape), allowzero=b.since(14, b.maybe(1)), exact=True)


@recipe
def reshape_by_arithmetic(b):
    x = b.pick(ranks=range(2, 5))
    shape = b.add("Shape", x)
    first, second = (b.add("Gather", shape, b.longs(dim)) for dim in (0, 1))
    rows = b.add_with_list("Unsqueeze", b.add("Mul", first, second), 13, "axes", [0])
    b.add("Reshape", x, b.add("Concat", rows, b.longs([-1]), axis=0), exact=True)


@recipe
def measure(b):
    x = b.pick(ANY, range(5), empty=True)
    bounds = {name: b.since(15, b.maybe(b.randint(-5, 5))) for name in ("start", "end")}
    b.add("Size", x)
    value = b.maybe(numpy_helper.from_array(b.array([1], b.choice(NUMBERS))))
    b.add("ConstantOfShape", b.add("Shape", x, **bounds), value=value, exact=True)


@recipe
def flatten(b):
    x = b.pick(ANY, empty=True)
    b.add("Flatten", x, axis=b.randint(-x.rank if b.opset >= 11 else 0, x.rank), exact=True)


@recipe
def squeeze(b):
    x = b.pick(ANY, range(4), empty=True)
    count = b.randint(1, 2)
    axes = b.axes(x.rank + count, count)
    y = b.add_with_list("Unsqueeze", x, 13, "axes", axes, exact=True)
    if b.coin():
        b.add_with_list("Squeeze", y, 13, "axes", b.maybe(axes[:1]), exact=True)


@recipe
def expand(b):
    x = b.pick(ANY, range(4))
    shape = b.integers(b.randint(0, 1), 1, 3) + [b.choice([1, 3 if size == 1 else size]) for size in x.shape]
    b.add("Expand", x, b.longs(shape), exact=True)


@recipe
def tile(b):
    x = b.pick(ANY, empty=True)
    b.add("Tile", x, b.longs(b.integers(x.rank, 0 if b.coin(0.1) else 1, 2)), exact=True)


@recipe
def slice_axes(b):
    x = b.pick(ANY, empty=True)
    axes = b.axes(x.rank)
    steps = [b.choice([1, 1, 1, 2, 3, -1, -2, INT64_MAX]) if b.opset >= 10 else 1 for _ in axes]
    starts = [b.choice([0, 0, 1, 2, -1, -3, -20] if step > 0 else [-1, -2, 3, INT64_MAX, -20]) for step in steps]
    ends = [b.choice([INT64_MAX, INT64_MAX, -1, 3, 5] if step > 0 else [-INT64_MAX - 1, 0, -7]) for step in steps]
    if b.opset < 10:
        return b.add("Slice", x, starts=starts, ends=ends, axes=axes, exact=True)
    return b.add("Slice", x, *map(b.longs, [starts, ends, b.maybe(axes), steps]), exact=True)


@recipe
def split(b):
    x = b.pick(ANY)
    axis = b.axis(x.rank)
    cut = b.randint(0, x.shape[axis])
    sizes = b.maybe([cut, x.shape[axis] - cut])
    count = 2 if sizes else b.randint(2, 3)
    options = {"num_outputs": None if sizes else b.since(18, count), "axis": axis}
    b.add_with_list("Split", x, 13, "split", sizes, outputs=count, exact=True, **options)


@recipe
def concat(b):
    x = b.pick(ANY, empty=True)
    axis = b.axis(x.rank)
    shape = x.shape
    shape[axis] = b.randint(0, 3)
    b.add("Concat", *b.choices([x, x, b.weight(shape, x.dtype)], k=b.randint(1, 3)), axis=axis, exact=True)


@recipe
def pad(b):
    x = b.pick(NUMBERS)
    mode = b.choice(["constant", "constant", "reflect", "edge"] + ["wrap"] * (b.opset >= 19))
    axes = b.since(18, b.maybe(b.axes(x.rank)))
    pads = [b.choice([0, 0, 1, 2, -1]) for _ in range(2 * (len(axes) if axes else x.rank))]
    if b.opset < 11:
        return b.add("Pad", x, pads=pads, mode=mode, value=b.maybe(1.5), exact=True)
    return b.add("Pad", x, b.longs(pads), b.maybe(b.weight([], x.dtype)), b.longs(axes), mode=mode, exact=True)


@recipe
def center_crop_pad(b):
    x = b.pick()
    axes = b.axes(x.rank)
    b.add("CenterCropPad", x, b.longs(b.integers(len(axes), 1, 7)), axes=axes, exact=True)


@recipe
def depth_and_space(b):
    x = b.pick(ranks=[4], sizes=[2, 4, 4, 8])
    if b.coin():
        x = b.add("Transpose", x, perm=[0, 3, 1, 2], exact=True)
    if b.coin():
        return b.add("SpaceToDepth", x, blocksize=2, exact=True)
    return b.add("DepthToSpace", x, blocksize=2, mode=b.since(11, b.choice(["DCR", "CRD"])), exact=True)


def indices(b, shape, size):
    return b.numbers.integers(-size if b.opset >= 11 else 0, size, shape)


@recipe
def gather(b):
    x = b.pick(ANY)
    axis = b.axis(x.rank)
    chosen = indices(b, b.integers(b.randint(0, 2), 0 if b.coin(0.1) else 1, 3), x.shape[axis])
    b.add("Gather", x, b.constant(chosen, b.choice(["int32", "int64"])), axis=axis, exact=True)


def reduction(b):
    return b.since(16, b.choice(["none", "add", "mul"] + ["max", "min"] * (b.opset >= 18)))


@recipe
def elements(b):
    x = b.pick(NUMBERS)
    axis = b.axis(x.rank)
    shape = [b.randint(1, size) for size in x.shape]
    how = reduction(b)
    if how in (None, "none"):  # Writing twice to one place is undefined.
        shape[axis] = 1
    chosen = b.longs(indices(b, shape, x.shape[axis]))
    if b.coin():
        return b.add("GatherElements", x, chosen, axis=axis, exact=True)
    kind = "ScatterElements" if b.opset >= 11 else "Scatter"
    return b.add(kind, x, chosen, b.weight(shape, x.dtype), axis=axis, reduction=how)


@recipe
def gather_tuples(b):
    x = b.pick(ANY)
    batch = b.randrange(x.rank) if b.opset >= 12 else 0
    shape = x.shape[:batch] + b.integers(b.randint(0, 2), 1, 3)
    chosen = np.stack([indices(b, shape, size) for size in x.shape[batch : b.randint(batch + 1, x.rank)]], -1)
    b.add("GatherND", x, b.longs(chosen), batch_dims=batch or None, exact=True)


@recipe
def scatter_tuples(b):
    x = b.pick(NUMBERS)
    depth = b.randint(1, x.rank)
    how = reduction(b)
    places = range(math.prod(x.shape[:depth]))
    chosen = b.sample(places, min(len(places), 3)) if how in (None, "none") else b.choices(places, k=4)
    tuples = np.stack(np.unravel_index(chosen, x.shape[:depth]), -1)
    b.add("ScatterND", x, b.longs(tuples), b.weight([len(chosen)] + x.shape[depth:], x.dtype), reduction=how)


@recipe
def masks(b):
    x = b.pick(ANY, exact=True)
    axis = b.maybe(b.axis(x.rank))
    b.add("Compress", x, b.weight([x.shape[axis or 0]], "bool"), axis=axis, exact=True)
    b.add("NonZero", x)


@recipe
def triangles(b):
    x = b.pick(NUMBERS, range(2, 5), empty=True)
    if x.rank == 2:
        b.add("EyeLike", x, k=b.randint(-3, 3), dtype=b.maybe(1), exact=True)
    b.add("Trilu", x, b.longs(b.maybe(b.randint(-4, 4))), upper=b.randint(0, 1), exact=True)


@recipe
def reverse_sequence(b):
    x = b.pick(ANY, range(2, 5))
    batch = b.randint(0, 1)
    lengths = b.longs(b.integers(x.shape[batch], 1, x.shape[1 - batch]))
    b.add("ReverseSequence", x, lengths, batch_axis=batch, time_axis=1 - batch, exact=True)


@recipe
def one_hot(b):
    x = b.pick(["int64"], range(1, 3))
    b.add("OneHot", x, b.longs(b.randint(1, 6)), b.weight([2]), axis=b.axis(x.rank + 1), exact=True)


@recipe
def count_up(b):
    dtype = b.choice(["float32", "int64", "int32", "float64"])
    step = b.choice([1, 2, -1, -3] + [0.25] * ("float" in dtype))
    b.add("Range", b.weight([], dtype), b.weight([], dtype, -2, 2), b.constant(step, dtype), exact=True)


@recipe
def cast(b):
    x = b.pick(ANY, range(5), exact=True, empty=True)
    dtype = b.choice(ANY + ["float16"])
    if "float" in x.dtype and "int" in dtype:  # Out of range, the result is undefined.
        x = b.add("Abs", x, exact=True)
        x = b.add("Min", x, b.constant(100, x.dtype), exact=True)
    y = b.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), exact=True)
    if b.coin(0.3) and "float" in x.dtype:
        b.add("CastLike", y, x, exact=True)


@recipe
def pass_through(b):
    b.add(b.choice(["Identity", "Dropout"]), b.pick(), exact=True)
