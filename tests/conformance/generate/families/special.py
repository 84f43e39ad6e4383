"""Special functions."""

import torch

from ..suite import INF, NAN, OTHER_FLOATS, Suite, f32
from ..tolerance import COMPOSITE, POINTWISE, RELATIVE

_DOMAINS = {"erfc": (-3, 4), "erfinv": (-0.99, 0.99), "lgamma": (0.05, 20), "digamma": (0.05, 20), "logit": (0.02, 0.98)}


def build(s: Suite) -> None:
    s.tol = COMPOSITE
    for op, (lo, hi) in _DOMAINS.items():
        for shape in ((), (0, 3), (3,), (3, 11)):
            s.case(op, s.real(*shape, lo=lo, hi=hi), grad=shape in ((), (3, 11)))
        for dtype in OTHER_FLOATS if op != "logit" else OTHER_FLOATS[:1]:
            s.case(op, s.real(17, lo=lo, hi=hi, dtype=dtype))
        s.case(op, s.ints(5, lo=0, hi=4))
        s.case(op, f32([INF, -INF, NAN, 0, -0.0, 1, -1, 2, -2]), note="special values")
    for op in ("lgamma", "digamma"):
        s.case(op, f32([-0.5, -1.3, -2.8, -7.1, -20.4, 3]), grad=True)
        s.case(op, f32([-0.5, -1.3, -2.8, -7.1, -20.4, 3]).double())
    s.case("logit", f32([0, 0.05, 0.3, 0.97, 1, 2]), {"eps": 0.1}, grad=True)

    s.tol = RELATIVE
    for dtype in (torch.float32, torch.float64):
        s.case("erfc", f32([1e-20, 3, 5, 7.3, 9]).to(dtype), note="the tail")
        s.case("erfinv", f32([1e-30, -1e-7, 0.999, -0.99999, 1 - 2**-24]).to(dtype), note="the ends")
        for op in ("lgamma", "digamma"):
            s.case(op, f32([1e-30, -1e-20, 1e-4, 100, 1e6, 1e30]).to(dtype), note="whole range")
    s.case("erfinv", torch.tensor([1 - 1e-12, 2**-53 - 1], dtype=torch.float64), note="the ends")

    s.tol = POINTWISE
    for left, right in (((3, 5), (3, 5)), ((2, 1), (3,)), ((), (4,))):
        s.case("xlogy", s.real(*left), s.real(*right, lo=0.1), grad=True)
    s.case("xlogy", s.real(5), 3, grad=True)
    s.case("xlogy", s.ints(5), s.ints(5, lo=1))
    s.case("xlogy", s.real(5).double(), s.real(5, lo=0.1))
    s.case("xlogy", f32([[0], [2], [NAN]]), f32([0, -1, INF, NAN, 2]), note="special values")
    s.case("xlogy", f32([0, 0]), f32([2, 0.5]), note="at zero", grad=True)
    s.refuse("ShapeError", "xlogy", s.real(2), s.real(3))
