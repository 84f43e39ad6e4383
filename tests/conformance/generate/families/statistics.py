"""Counting, quantiles, and reductions that pass over NaN."""

import torch

from ..suite import INF, INTEGERS, NAN, ODD_SIZES, OTHER_FLOATS, Suite, f32, i32
from ..tolerance import EXACT, SUMMED


def build(s: Suite) -> None:
    _unique(s)
    _counts(s)
    _searches(s)
    _quantiles(s)
    _without_nan(s)
    _moments(s)


def _unique(s: Suite) -> None:
    s.tol = EXACT
    for shape in ((), (0,), (1,), (17,), (3, 4), (131,)):
        s.case("unique", s.ints(*shape).float())
    for dtype in (*OTHER_FLOATS, *INTEGERS, torch.bool):
        s.case("unique", s.of(dtype, 3, 7))
    s.case("unique", torch.tensor([2**60 + 1, 2**60, -(2**63), 2**60 + 1]))
    s.case("unique", f32([INF, 0, -0.0, -INF, INF]), note="special values")
    for shape, dim in (((9,), 0), ((17, 2), 0), ((17, 3), 0), ((5, 33), 1), ((2, 17, 2), -2), ((4, 1), 0)):
        s.case("unique", s.ints(*shape, lo=-1, hi=1), {"dim": dim})
    s.case("unique", s.real(3, 7).repeat(2, 1), {"dim": 0})
    s.refuse("IndexError", "unique", s.real(3), {"dim": 1})


def _counts(s: Suite) -> None:
    s.tol = SUMMED
    for dtype in INTEGERS:
        s.case("bincount", s.ints(17, lo=0, dtype=dtype))
    for length in (0, 3, 12):
        s.case("bincount", s.ints(9, lo=0), {"minLength": length})
        s.case("bincount", s.ints(0), {"minLength": length})
    for weights in (s.real(17), s.real(17).double(), s.ints(17)):
        s.case("bincount", s.ints(17, lo=0, hi=5), {"weights": weights})
    s.refuse("ArgumentError", "bincount", i32([1, -1]))
    s.refuse("DTypeError", "bincount", s.real(3))
    s.refuse("ShapeError", "bincount", s.ints(2, 2, lo=0))
    s.refuse("ShapeError", "bincount", s.ints(3, lo=0), {"weights": s.real(2)})

    for bins in (1, 7, f32([-1.5, -0.25, 0, 0.5, 1.75])):
        for options in ({}, {"density": True}, {"weights": s.real(3, 11)}):
            s.case("histogram", s.real(3, 11), bins, options)
    s.case("histogram", s.real(67), 6, {"range": [-1, 0.5], "density": True, "weights": s.real(67, lo=0)})
    s.case("histogram", s.real(5) + 0.003)
    s.case("histogram", s.real(33).double(), 7)
    s.case("histogram", s.ints(33), 4, {"range": [-8, 8]})
    s.case("histogram", f32([0, 1, 2, 3, 4, 5, -1]), 4, {"range": [0, 4]}, note="on the edges")
    s.case("histogram", f32([NAN, INF, -INF, 1]), 2, {"range": [0, 4]}, note="special values")
    s.case("histogram", f32([3, 3]), 4, note="one value")
    s.case("histogram", s.real(0), 2)
    s.refuse("ArgumentError", "histogram", f32([1, NAN]), 2)
    s.refuse("ArgumentError", "histogram", s.real(3), 0)
    s.refuse("ArgumentError", "histogram", s.real(3), 2, {"range": [1, 0]})
    s.refuse("ArgumentError", "histogram", s.real(3), f32([1, 0, 2]), check=False)
    s.refuse("ShapeError", "histogram", s.real(3), 2, {"weights": s.real(2)})

    for args in ((), (0,), ([0, 2],), (-1, {"keepDim": True})):
        s.case("countNonzero", s.ints(2, 3, 17, lo=0, hi=2).float(), *args)
    for dtype in (*OTHER_FLOATS, *INTEGERS, torch.bool):
        s.case("countNonzero", s.of(dtype, 67))
    s.case("countNonzero", f32([NAN, -0.0, 1e-45]), note="special values")


def _searches(s: Suite) -> None:
    s.tol = EXACT
    for options in ({}, {"right": True}):
        for n in (0, 2, 4, *ODD_SIZES):
            s.case("searchSorted", s.ints(n).sort().values.float(), s.ints(2, 9, lo=-11, hi=12).float(), options)
        for dtype in (*OTHER_FLOATS, *INTEGERS):
            s.case("searchSorted", s.of(dtype, 2, 9).sort().values, s.of(dtype, 2, 5), options)
        for value in (3, 2.5):
            s.case("searchSorted", i32([1, 3, 3, 5]), value, options)
        s.case("searchSorted", f32([0.1, 0.3]), 0.1, options)
        s.case("searchSorted", f32([-INF, 0, INF]), f32([NAN, INF, -INF, -0.0]), options, note="special values")
    for right, places in ((False, [0, 2, 2]), (True, [1, 2, 5])):  # These are NumPy's. PyTorch misses NaN in the list.
        s.given("searchSorted", f32([1, 2, NAN, NAN, NAN]), f32([1, 3, NAN]), {"right": right}, expect=i32(places))
    s.given("searchSorted", torch.tensor([1, 200], dtype=torch.uint8), 300, expect=i32(2), note="beyond the dtype")
    s.refuse("ShapeError", "searchSorted", s.real(2, 3), s.real(3, 3))
    s.refuse("ShapeError", "searchSorted", s.real(), s.real(3))


def _quantiles(s: Suite) -> None:
    s.tol = SUMMED
    for mode in ("linear", "lower", "higher", "nearest", "midpoint"):
        s.case("quantile", s.distinct(3, 6), 0.3, None, {"interpolation": mode}, grad=True)
        s.case("quantile", s.distinct(3, 6), f32([0, 0.5, 0.875, 1]), 1, {"interpolation": mode}, grad=[(0,)])
    for args in ((0,), (-1, {"keepDim": True}), (None, {"keepDim": True})):
        s.case("quantile", s.distinct(4, 2, 3), f32([0.4, 0.9]), *args, grad=True)
    for n in (*ODD_SIZES, 259):
        s.case("quantile", s.real(n), 0.35)
    s.case("quantile", s.real(), 0.5)
    s.case("quantile", s.real(9), f32(0.3))
    s.case("quantile", s.real(67).double(), 0.3)
    s.case("quantile", s.ints(8), 0.5)
    s.case("quantile", f32([[1, NAN, 3], [1, 2, 3]]), 0.1, 1, note="NaN")
    for q in (-0.1, 1.1, f32([0.5, NAN])):
        s.refuse("ArgumentError", "quantile", s.real(3), q)
    s.refuse("ShapeError", "quantile", s.real(0), 0.5)
    s.refuse("ShapeError", "quantile", s.real(3), s.real(2, 2, lo=0, hi=1))
    s.refuse("ArgumentError", "quantile", s.real(3), 0.5, 0, {"interpolation": "cubic"})


def _without_nan(s: Suite) -> None:
    s.tol = SUMMED
    for op in ("nanSum", "nanMean", "nanMax", "nanMin"):
        for args in ((), (0,), ([0, 2], {"keepDim": True})):
            s.case(op, s.distinct(2, 3, 5), *args, grad=True)
        s.case(op, s.distinct(3, 17).masked_fill(s.mask(3, 17), NAN), 1, note="NaN", grad=True)
        s.case(op, f32([[NAN, NAN], [NAN, INF], [-INF, NAN], [1, 2]]), 1, note="special values")
        for dtype in OTHER_FLOATS:
            s.case(op, s.of(dtype, 17).masked_fill(s.mask(17), NAN), note="NaN")
        if op != "nanMean":
            s.case(op, s.ints(2, 5), 1)
    s.tol = EXACT
    for dtype in (torch.float32, *OTHER_FLOATS):
        for options in ({}, {"nan": 1, "posInf": 2, "negInf": -3}):
            s.case("nanToNum", f32([NAN, INF, -INF, 0.5, -2]).to(dtype), options, note="special values", grad=True)
    s.case("nanToNum", s.real(2, 3), grad=True)
    s.case("nanToNum", s.ints(3))


def _moments(s: Suite) -> None:
    s.tol = SUMMED
    for x in (s.real(3, 17), s.real(2, 5).double()):
        s.case("corrcoef", x, grad=True)
    s.case("corrcoef", s.real(7))
    s.case("corrcoef", s.ints(2, 9))
    s.case("corrcoef", f32([[1, 1, 1], [1, 2, 4]]), note="a constant row")
    s.refuse("ShapeError", "corrcoef", s.real(2, 2, 2))
    for options in ({}, {"n": 0}, {"n": 2}, {"dim": 0}, {"n": 3, "dim": -2}):
        s.case("diff", s.real(3, 4, 5), options, grad=True)
    s.case("diff", s.real(3), {"n": 9})
    for dtype in (*OTHER_FLOATS, *INTEGERS, torch.bool):
        s.case("diff", s.of(dtype, 9))
    s.refuse("ShapeError", "diff", s.real())
    s.refuse("ArgumentError", "diff", s.real(3), {"n": -1})
