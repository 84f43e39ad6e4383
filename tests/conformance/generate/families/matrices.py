"""Products of tensors, distances, and functions of whole matrices."""

import torch

from ..suite import INF, INTEGERS, OTHER_FLOATS, Suite, f32
from ..tolerance import EXACT, FACTORED, SUMMED


def build(s: Suite) -> None:
    _products(s)
    _distances(s)
    _least_squares(s)
    _functions(s)


def _products(s: Suite) -> None:
    s.tol = EXACT
    for offset in (0, 2, -1):
        for shape in ((3,), (0,), (3, 4)):
            s.case("diag", s.real(*shape), offset, grad=shape != (0,))
    for dtype in (*OTHER_FLOATS, *INTEGERS, torch.bool):
        s.case("diag", s.of(dtype, 2))
    s.refuse("ShapeError", "diag", s.real(2, 2, 2))

    s.tol = SUMMED
    for left, right in (((2, 3), (3, 2)), ((3,), (2, 2)), ((2, 1, 2), (3,)), ((), (2,)), ((2, 1, 1, 2, 2), (1, 2, 1, 2, 3))):
        s.case("kron", s.real(*left), s.real(*right), grad=True)
    s.case("kron", s.real(0, 2), s.real(2, 2))
    s.case("kron", s.ints(2, 2), s.ints(2, 2))
    s.case("tensordot", s.real(2, 3, 4), s.real(3, 4, 2), grad=True)
    for right, dims in (((2,), 0), ((4, 2), 1), ((2, 3, 4), 3), ((4, 5, 2), [[0, -1], [2, 0]]), ((5, 3), [[1], [1]])):
        s.case("tensordot", s.real(2, 3, 4), s.real(*right), dims, grad=True)
    s.case("tensordot", s.ints(2, 3), s.ints(3, 2), 1)
    s.refuse("ShapeError", "tensordot", s.real(2, 3), s.real(3, 2))
    s.refuse("ArgumentError", "tensordot", s.real(2, 3), s.real(3, 2), 3)
    s.refuse("ArgumentError", "tensordot", s.real(2, 3), s.real(3, 2), [[0, 1], [1]])
    s.refuse("IndexError", "tensordot", s.real(2, 3), s.real(3, 2), [[2], [0]])


def _distances(s: Suite) -> None:
    for p in (2, 1, 3, 0.5, INF):
        s.case("cdist", s.distinct(3, 4), s.real(5, 4) + 0.003, {"p": p}, grad=True)
    s.case("cdist", s.ints(3, 4, lo=0, hi=2).float(), s.ints(2, 4, lo=0, hi=2).float(), {"p": 0})
    for left, right in (((17, 3), (25, 3)), ((2, 1, 3, 2), (3, 4, 2)), ((1, 33), (2, 33))):
        s.case("cdist", s.real(*left), s.real(*right), grad=True)
    for left, right in (((0, 3), (2, 3)), ((2, 3), (0, 3)), ((2, 0), (3, 0))):
        s.case("cdist", s.real(*left), s.real(*right))
    s.case("cdist", s.real(3, 5).double(), s.real(13, 5).double(), grad=True)
    points = s.real(4, 3)
    s.case("cdist", points, points.clone(), note="equal points", grad=True)
    s.refuse("ShapeError", "cdist", s.real(2, 3), s.real(2, 4))
    s.refuse("ShapeError", "cdist", s.real(3), s.real(2, 3))
    s.refuse("ArgumentError", "cdist", s.real(2, 3), s.real(2, 3), {"p": -1})


def _least_squares(s: Suite) -> None:
    s.tol = FACTORED
    for shape in ((5, 3), (3, 5), (3, 3), (1, 1), (2, 4, 2), (17, 5)):
        a = s.real(*shape, lo=-0.5, hi=0.5) + 2 * torch.eye(*shape[-2:])
        s.case("pinv", a, grad=True)
        s.case("matrixRank", a)
        s.case("lstsq", a, s.real(*shape[:-1]), grad=True)
        s.case("lstsq", a, s.real(*shape[:-1], 2), grad=True)
    s.case("lstsq", s.real(6, 2).double(), s.real(6).double(), grad=True)
    for rows, cols in ((6, 4), (3, 5), (4, 4)):
        a = (s.ints(rows, 2, lo=-3, hi=4) @ s.ints(2, cols, lo=-3, hi=4)).float()
        for dtype in (torch.float32, torch.float64):
            s.case("pinv", a.to(dtype), note="rank 2", grad=True)
            s.case("matrixRank", a.to(dtype), note="rank 2")
            s.case("lstsq", a.to(dtype), s.real(rows, dtype=dtype), note="rank 2")
    for op in ("pinv", "matrixRank"):
        s.case(op, f32([[1, 0], [0, 0.01]]), {"rtol": 0.1})
        s.case(op, torch.zeros(2, 3), note="zero")
        s.case(op, s.real(0, 3))
        s.refuse("ShapeError", op, s.real(3))
        s.refuse("DTypeError", op, s.ints(2, 2))
    s.refuse("ShapeError", "lstsq", s.real(4, 2), s.real(3))


def _functions(s: Suite) -> None:
    for shape in ((1, 1), (3, 3), (2, 4, 4), (17, 17)):
        s.case("matrixExp", s.real(*shape), grad=shape[-1] < 10)
        s.case("slogdet", s.real(*shape))
    s.case("matrixExp", s.real(4, 4).double(), grad=True)
    s.case("matrixExp", s.real(3, 3) / 1000, grad=True)
    s.case("matrixExp", torch.stack([torch.zeros(2, 2), f32([[0, 20], [-20, 0]]), s.real(2, 2) / 4]), note="mixed norms")
    s.case("matrixExp", s.real(0, 0))
    s.case("slogdet", s.real(4, 4).double())
    s.case("slogdet", s.real(0, 0))
    s.case("slogdet", f32([[1, 2], [2, 4]]), note="singular")
    for scale in (1e-30, 1e30):
        s.case("slogdet", scale * torch.eye(13).flip(0).roll(1, 0) * f32([-1] + 12 * [1]), note="beyond float64")
    for op in ("matrixExp", "slogdet"):
        s.refuse("ShapeError", op, s.real(2, 3))
