"""Boxes and images."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..suite import NAN, ODD_SIZES, OTHER_FLOATS, Suite, f32, i32
from ..tolerance import EXACT, SUMMED


def build(s: Suite) -> None:
    _suppression(s)
    _regions(s)
    _images(s)
    _unpooling(s)


def _boxes(s: Suite, count: int, reach: float, side: float) -> Tensor:
    corners = s.real(count, 2, lo=-1, hi=reach)
    return torch.cat([corners, corners + s.real(count, 2, lo=0.1, hi=side)], 1).round(decimals=2)


def _suppression(s: Suite) -> None:
    s.tol = EXACT
    for count in (0, *ODD_SIZES):
        for threshold in (0, 0.3, 0.7):
            s.case("nms", _boxes(s, count, 5, 6), s.distinct(count), threshold)
    s.case("nms", _boxes(s, 33, 5, 6).double(), s.distinct(33).double(), 0.4)
    s.case("nms", _boxes(s, 17, 5, 6), torch.ones(17), 0.4, note="equal scores")
    for threshold in (0.5, 0.3, 1):
        boxes = f32([[0, 0, 10, 10], [0, 0, 10, 5], [0, 7, 10, 10], [0, 0, 10, 10]])
        s.case("nms", boxes, f32([4, 3, 2, 1]), threshold, note="at the threshold")
    s.case("nms", f32([[1, 1, 1, 1], [1, 1, 1, 1], [0, 0, NAN, 2], [0, 0, 2, 2]]), f32([4, 3, 2, 1]), 0.1, note="no area")
    s.refuse("ShapeError", "nms", s.real(3, 5), s.real(3), 0.5)
    s.refuse("ShapeError", "nms", s.real(3, 4), s.real(2), 0.5)


def _regions(s: Suite) -> None:
    s.tol = SUMMED

    def numbered(count: int) -> Tensor:
        return torch.cat([s.ints(count, 1, lo=0, hi=2).float(), _boxes(s, count, 5, 9)], 1)

    for options in ({}, {"aligned": True}, {"samplingRatio": 2}, {"spatialScale": 0.7, "samplingRatio": 3, "aligned": True}):
        for channels, size in ((1, 2), (5, [3, 1])):
            s.case("roiAlign", s.real(2, channels, 5, 6), numbered(4), size, options, grad=[(0,)])
    s.case("roiAlign", s.real(2, 3, 4, 4).double(), numbered(3).double(), 2, grad=[(0,)])
    s.case("roiAlign", s.real(2, 2, 4, 4), [_boxes(s, 2, 2, 3), _boxes(s, 1, 2, 3)], 2, grad=[(0,)])
    s.case("roiAlign", s.real(2, 2, 4, 4), numbered(0), 2)
    s.case("roiAlign", s.real(2, 2, 1, 1), numbered(3), 2)
    far = f32([[0, -40, -30, 50, 45], [0, 20, 20, 30, 30], [0, 2, 2, 2, 2], [0, -1, -1, 4, 4]])
    for aligned in (False, True):
        s.case("roiAlign", s.real(1, 2, 4, 4), far, 3, {"aligned": aligned}, note="outside and empty", grad=[(0,)])
    s.refuse("ShapeError", "roiAlign", s.real(1, 1, 4, 4), s.real(2, 4), 2)
    s.refuse("ShapeError", "roiAlign", s.real(1, 4, 4), numbered(1), 2, check=False)
    s.refuse("IndexError", "roiAlign", s.real(1, 1, 4, 4), f32([[1, 0, 0, 2, 2]]), 2, check=False)
    s.refuse("ArgumentError", "roiAlign", s.real(2, 1, 4, 4), numbered(1), 0, check=False)


def _images(s: Suite) -> None:
    s.tol = SUMMED
    for align in (False, True):
        for size in ([2, 3, 4, 5], [2, 1, 1, 3], [2, 1, 2, 3, 4]):
            s.case("affineGrid", s.real(2, len(size) - 2, len(size) - 1), size, {"alignCorners": align}, grad=True)
    s.case("affineGrid", s.real(1, 2, 3).double(), [1, 1, 3, 3], grad=True)
    s.refuse("ShapeError", "affineGrid", s.real(1, 2, 3), [1, 1, 2, 2, 2])
    s.refuse("DTypeError", "affineGrid", s.ints(1, 2, 3), [1, 1, 2, 2])
    for shape in ((2, 3, 5), (1, 2, 3, 4), (2, 2, 2, 3, 2)):
        s.case("instanceNorm", s.real(*shape), grad=True)
        s.case("instanceNorm", s.real(*shape), {"weight": s.real(shape[1]), "bias": s.real(shape[1]), "eps": 0.1}, grad=True)
    s.refuse("ShapeError", "instanceNorm", s.real(2, 3))
    s.refuse("ShapeError", "instanceNorm", s.real(2, 3, 4), {"weight": s.real(2)})

    s.tol = EXACT
    for shape, factor in (((4, 2, 3), 2), ((2, 18, 1, 2), 3), ((2, 1, 3, 2, 2), 1)):
        x = s.real(*shape)
        s.case("pixelShuffle", x, factor, grad=True)
        s.case("pixelUnshuffle", F.pixel_shuffle(x, factor), factor, grad=True)
    s.case("pixelShuffle", s.real(0, 4, 2, 2), 2)
    # PyTorch gives an empty tensor back in its own shape.
    s.given("pixelUnshuffle", s.real(0, 1, 4, 4), 2, expect=s.real(0, 4, 2, 2))
    for dtype in (*OTHER_FLOATS, torch.uint8, torch.bool):
        s.case("pixelShuffle", s.of(dtype, 8, 2, 3), 2)
        s.case("pixelUnshuffle", s.of(dtype, 1, 4, 6), 2)
    s.refuse("ShapeError", "pixelShuffle", s.real(3, 2, 2), 2)
    s.refuse("ShapeError", "pixelUnshuffle", s.real(1, 3, 2), 2)
    s.refuse("ArgumentError", "pixelShuffle", s.real(4, 2, 2), 0)


def _unpooling(s: Suite) -> None:
    s.tol = EXACT
    for dims, shape in ((1, (2, 2, 7)), (1, (2, 6)), (2, (2, 1, 5, 4)), (2, (2, 4, 6)), (3, (1, 2, 4, 2, 5))):
        for options in ({}, {"padding": 1}, {"stride": 3}):
            values, indices = getattr(F, f"max_pool{dims}d")(s.distinct(*shape), 2, return_indices=True, **options)
            s.case(f"maxUnpool{dims}d", values, indices.int(), 2, options | {"outputSize": list(shape[-dims:])}, grad=True)
    values, indices = F.max_pool2d(s.distinct(1, 2, 4, 6), 2, return_indices=True)
    s.case("maxUnpool2d", values, indices, 2, grad=True)
    s.case("maxUnpool2d", values.double(), indices.int(), [2, 2], {"outputSize": [1, 2, 4, 6]})
    values, indices = F.max_pool2d(s.distinct(1, 1, 5, 5), 3, 1, return_indices=True)
    s.case("maxUnpool2d", values, indices.int(), 3, {"stride": 1}, note="overlapping", grad=True)
    s.refuse("IndexError", "maxUnpool1d", s.real(1, 2), i32([[0, 4]]), 2)
    s.refuse("ShapeError", "maxUnpool1d", s.real(1, 2), i32([[0]]), 2)
