"""Random layers of neural networks, as single nodes and as exporters spell them out."""

import math

from builder import recipe

SINGLE = ["float32"]
COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]


def image(b, ranks=(3, 4, 4, 4, 5), exact=False):
    return b.pick(SINGLE, ranks, exact, sizes=(1, 2, 4, 4, 5, 7, 8))


def window(b, x, dilates=True):
    """A window that fits, with padding that is smaller than it."""
    sizes = x.shape[2:]
    kernel = [b.randint(1, min(size, 4)) for size in sizes]
    options = {"kernel_shape": kernel, "strides": b.maybe([b.randint(1, min(size + 1, 3)) for size in kernel])}
    if b.coin(0.3):
        # ONNX Runtime crops where a stride passes the window, and the specification does not.
        options["strides"] = [b.randint(1, size) for size in kernel]
        return options | {"auto_pad": b.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}
    dilations = [b.randint(1, 2) if 2 * k - 1 <= size else 1 for k, size in zip(kernel, sizes)]
    pads = [b.randrange(size) for size in kernel * 2]
    return options | {"pads": b.maybe(pads), "dilations": b.maybe(dilations) if dilates else None}


def batch_norm_of(b, x):
    parts = [b.weight(x.shape[1:2]) for _ in range(3)] + [b.weight(x.shape[1:2], low=1, high=2)]
    return b.add("BatchNormalization", x, *parts, epsilon=b.maybe(0.01))


def groups_of(b, x):
    return b.choice([count for count in (1, 1, 2, x.shape[1]) if x.shape[1] % count == 0])


@recipe
def conv(b):
    x = image(b)
    if b.coin(0.2) and b.opset >= 11:
        x = b.add("Pad", x, b.longs([0, 0, *b.integers(x.rank - 2, 0, 2), 0, 0, *b.integers(x.rank - 2, 0, 2)]))
    options, groups = window(b, x), groups_of(b, x)
    features = groups * b.choice([1, 1, 2, 4])
    weight = b.weight([features, x.shape[1] // groups] + options["kernel_shape"])
    y = b.add("Conv", x, weight, b.maybe(b.weight([features])), group=groups, **options)
    if b.coin():
        y = batch_norm_of(b, y)
    if b.coin(0.3):
        y = b.add(b.choice(["Add", "Mul"]), y, b.partner(y))
    if b.coin():
        b.add(b.choice(["Relu", "Sigmoid", "LeakyRelu"]), y)


@recipe
def conv_transpose(b):
    x = image(b)
    options, groups = window(b, x), groups_of(b, x)
    strides = options["strides"] or [1] * (x.rank - 2)
    if "auto_pad" not in options:
        options["output_padding"] = b.maybe([b.randrange(stride) for stride in strides])
    if b.coin(0.2):
        options["output_shape"] = [size * stride for size, stride in zip(x.shape[2:], strides)]
    features = b.choice([1, 2, 4])
    weight = b.weight([x.shape[1], features] + options["kernel_shape"])
    y = b.add("ConvTranspose", x, weight, b.maybe(b.weight([features * groups])), group=groups, **options)
    if b.coin(0.3):
        batch_norm_of(b, y)


@recipe
def pool(b):
    kind, since_dilations, since_ceil = b.choice([("MaxPool", 10, 10), ("AveragePool", 19, 10), ("LpPool", 18, 18)])
    has_indices = kind == "MaxPool" and b.coin(0.3)
    x = image(b, exact=has_indices)
    options = window(b, x, b.opset >= since_dilations)
    if "auto_pad" not in options:
        options["ceil_mode"] = b.since(since_ceil, b.maybe(1))
    extras = {"MaxPool": {"storage_order": b.since(8, b.maybe(1))}, "AveragePool": {"count_include_pad": b.maybe(1)}}
    if kind == "AveragePool" and options.get("dilations") and options.get("ceil_mode"):
        extras[kind] = {}  # Here ONNX Runtime fails ONNX's own test of count_include_pad.
    options |= extras.get(kind, {"p": b.maybe(1)})
    b.add(kind, x, outputs=1 + has_indices, exact=kind == "MaxPool", **options)


@recipe
def global_pool(b):
    b.add(b.choice(["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"]), image(b))


@recipe
def unpool(b):
    options = {"kernel_shape": [2, 2], "strides": [2, 2]}
    x = b.variable(b.array([2, 3, 4, 6]))
    b.add("MaxUnpool", *b.add("MaxPool", x, outputs=2, **options), **options)


@recipe
def resize(b):
    x = image(b, (3, 4, 4, 4))
    scales = [1, 1] + [b.choice([1, 2, 2, 3, 1.5, 0.5, 0.7, 1.3]) for _ in x.shape[2:]]
    # ONNX Runtime copies a tensor whose shape stays, whatever the scales.
    scales = [scale if int(scale * size) != size else 1 for scale, size in zip(scales, x.shape)]
    mode = b.choice(["nearest", "linear"] + ["cubic"] * (b.opset >= 11))
    if b.opset < 9:
        return b.add("Upsample", x, scales=[float(max(scale, 1)) for scale in scales], mode=mode)
    if b.opset < 11:
        return b.add("Resize" if b.opset == 10 else "Upsample", x, b.constant(scales, "float32"), mode=mode)
    coordinates = b.choice(COORDINATES + ["half_pixel_symmetric"] * (b.opset >= 19))
    options = {"mode": mode, "coordinate_transformation_mode": coordinates, "extrapolation_value": b.maybe(5.0)}
    if mode == "nearest":
        options["nearest_mode"] = b.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    if mode == "cubic":
        options |= {"cubic_coeff_a": b.maybe(-0.5), "exclude_outside": b.maybe(1)}
    roi = [0, 0] + [0.125] * (x.rank - 2) + [1, 1] + [b.choice([0.75, 1.25])] * (x.rank - 2)
    crops = coordinates == "tf_crop_and_resize"
    if crops:  # It also passes over the crop of an axis that keeps its size.
        scales[2:] = [2] * (x.rank - 2)
    empty = b.constant([], "float32") if b.opset < 13 else None
    roi = b.constant(roi, "float32") if crops else empty
    if b.coin():
        return b.add("Resize", x, roi, b.constant(scales, "float32"), **options)
    sizes = [math.ceil(scale * size) for scale, size in zip(scales, x.shape)]
    return b.add("Resize", x, roi, empty, b.longs(sizes), **options)


@recipe
def grid_sample(b):
    x = image(b, [4])
    modes = ["linear", "cubic"] if b.opset >= 20 else ["bilinear", "bicubic"]
    grid = b.weight([x.shape[0], 3, 4, 2])
    if b.opset >= 20 and b.coin():
        grid = b.add("AffineGrid", b.weight([x.shape[0], 2, 3]), b.longs(x.shape[:2] + [3, 4]))
    padding = b.choice(["zeros", "border", "reflection"])
    b.add("GridSample", x, grid, mode=b.choice(modes), padding_mode=padding, align_corners=b.maybe(1))


@recipe
def regions(b):
    x = image(b, [4])
    boxes = b.array([3, 4], low=0, high=3) + [0, 0, 3, 3]
    images = b.integers(3, 0, x.shape[0] - 1)
    if b.coin(0.3):
        rois = b.constant([[image, *box] for image, box in zip(images, boxes)], "float32")
        return b.add("MaxRoiPool", x, rois, pooled_shape=[2, 2], spatial_scale=b.maybe(0.5))
    options = {"output_height": 2, "output_width": 3, "sampling_ratio": b.maybe(2), "spatial_scale": b.maybe(0.5)}
    return b.add("RoiAlign", x, b.constant(boxes, "float32"), b.longs(images), **options)


@recipe
def suppress(b):
    scores = b.constant(b.numbers.permutation(72).reshape(2, 3, 12) / 72, "float32")
    limits = [b.longs([b.randint(0, 6)]), b.constant([0.2037], "float32"), b.maybe(b.constant([0.4], "float32"))]
    b.add("NonMaxSuppression", b.weight([2, 12, 4], low=0, high=2), scores, *limits, center_point_box=b.maybe(1))


@recipe
def deform_conv(b):
    x = image(b, [4])
    groups, offset_groups = groups_of(b, x), groups_of(b, x)
    outputs = [size + 1 for size in x.shape[2:]]
    weight = b.weight([2 * groups, x.shape[1] // groups, 2, 2])
    offset, mask = (b.weight([x.shape[0], offset_groups * count] + outputs) for count in (8, 4))
    bias = b.maybe(b.weight([2 * groups]))
    b.add("DeformConv", x, weight, offset, bias, b.maybe(mask), group=groups, offset_group=offset_groups, pads=[1] * 4)


@recipe
def channel_norm(b):
    x = image(b)
    kind = b.choice(["Batch", "Instance", "Group", "MeanVariance", "Lp", "LRN"])
    if kind == "Batch":
        return batch_norm_of(b, x)
    if kind == "LRN":
        return b.add("LRN", x, size=b.choice([1, 3, 5]), alpha=b.maybe(0.5), beta=b.maybe(0.5), bias=b.maybe(2.0))
    if kind == "Lp":
        return b.add("LpNormalization", b.add("Cosh", x), axis=b.axis(x.rank), p=b.maybe(1))
    if kind == "MeanVariance":
        return b.add("MeanVarianceNormalization", b.variable(b.array([2, 3, 4, 5])), axes=b.maybe([1, 3]))
    options = {"epsilon": 0.1, "num_groups": groups_of(b, x) if kind == "Group" else None}
    return b.add(f"{kind}Normalization", x, b.weight(x.shape[1:2]), b.weight(x.shape[1:2]), **options)


@recipe
def layer_norm(b):
    x = b.pick(SINGLE)
    axis = b.axis(x.rank)
    scale = b.weight(x.shape[axis:]) if b.coin(0.7) else b.partner(x)
    if b.coin(0.3):
        return b.add("RMSNormalization", x, scale, axis=axis, epsilon=0.1)
    bias = b.maybe(b.weight(scale.shape))
    return b.add("LayerNormalization", x, scale, bias, axis=axis, epsilon=0.1, outputs=b.choice([1, 1, 3]))


@recipe
def spelled_out_norm(b):
    x = b.pick(SINGLE)
    axes = [b.choice([x.rank - 1] * 3 + [0])]
    if b.coin(0.7):
        x = b.add("Sub", x, b.add_with_list("ReduceMean", x, 18, "axes", axes))
    squares = b.add("Pow", x, b.constant(2, "float32")) if b.coin() else b.add("Mul", x, x)
    variance = b.add_with_list("ReduceMean", squares, 18, "axes", axes)
    y = b.add("Div", x, b.add("Sqrt", b.add("Add", variance, b.constant(0.1, "float32"))))
    b.add("Add", b.add("Mul", y, b.partner(y)), b.partner(y))


@recipe
def spelled_out_activation(b):
    x = b.pick(SINGLE)
    if b.coin(0.3):
        return b.add("Mul", x, b.add("Sigmoid", x))
    root, one, half = (b.constant(value, "float32") for value in (b.choice([2**0.5, 2**0.5, 1.4]), 1, 0.5))
    return b.add("Mul", b.add("Mul", x, b.add("Add", b.add("Erf", b.add("Div", x, root)), one)), half)


@recipe
def spelled_out_attention(b):
    query = b.pick(SINGLE, [3, 4])
    key, value = (b.variable(b.array(query.shape[:-2] + [5, query.shape[-1]], low=-1, high=1)) for _ in range(2))
    last = query.rank - 1
    scores = b.add("MatMul", b.add("Tanh", query), b.add("Transpose", key, perm=[*range(last - 1), last, last - 1]))
    scores = b.add(b.choice(["Mul", "Div"]), scores, b.constant(b.choice([0.5, 2]), "float32"))
    if b.coin():
        scores = b.add("Add", scores, b.partner(scores))
    b.add("MatMul", b.add("Softmax", scores, axis=b.choice([last] * 3 + [last - 1])), value)


@recipe
def recurrent(b):
    kind, gates, per_direction = b.choice([("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)])
    x = b.pick(SINGLE, [3])
    direction = b.choice(["forward", "reverse", "bidirectional"])
    count, size, (time, batch, features) = 1 + (direction == "bidirectional"), b.randint(1, 5), x.shape
    inputs = [b.add("Tanh", x), b.weight([count, gates * size, features]), b.weight([count, gates * size, size])]
    inputs.append(b.maybe(b.weight([count, 2 * gates * size])))
    inputs.append(b.maybe(b.constant(b.integers(batch, 1, time), "int32")))
    inputs += [b.maybe(b.weight([count, batch, size])) for _ in range(1 + (kind == "LSTM"))]
    options = {"hidden_size": size, "direction": direction, "linear_before_reset": b.maybe(1) if gates == 3 else None}
    if b.coin(0.4):
        options["activations"] = b.choices(["Sigmoid", "Tanh", "Softsign"], k=count * per_direction)
        options["clip"] = b.maybe(0.75)
        if kind == "LSTM":
            inputs.append(b.maybe(b.weight([count, 3 * size])))
            options["input_forget"] = b.maybe(1)
    b.add(kind, *inputs, outputs=2 + (kind == "LSTM"), **options)


@recipe
def loss(b):
    x = b.pick(SINGLE, range(2, 5))
    target = b.longs(b.numbers.integers(0, x.shape[1], x.shape[:1] + x.shape[2:]))
    options = {"reduction": b.choice(["mean", "sum", "none"]), "ignore_index": b.maybe(0)}
    kind = b.choice(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
    b.add(kind, x, target, b.maybe(b.weight(x.shape[1:2], low=1, high=2)), **options)
