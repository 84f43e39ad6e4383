"""NumPy's indexing, and tensors like another."""

import torch

from ..suite import ALL_DTYPES, Suite, i32


def build(s: Suite) -> None:
    _indexing(s)
    for dtype in ALL_DTYPES:
        for op in ("clone", "zerosLike", "onesLike"):
            s.case(op, s.of(dtype, 2, 3), grad=op == "clone" and dtype == torch.float32)
        s.case("fullLike", s.of(dtype, 2, 3), 1)
    s.case("fullLike", s.ints(2), 0.5, {"dtype": "float64"})
    s.case("zerosLike", s.real(), {"dtype": "bool"})
    for source, target in (([0, 1], [2, 0]), ([-1], [1]), ([2, 0, 1], [0, 1, 2]), ([], [])):
        s.case("moveDim", s.real(2, 3, 4), source, target, grad=True)
    s.refuse("ArgumentError", "moveDim", s.real(2, 3), [0, 1], [1])
    s.refuse("TensorError", "moveDim", s.real(2, 3), [0, 0], [0, 1])


def _indexing(s: Suite) -> None:
    def at(size: int, *shape: int) -> torch.Tensor:
        return s.ints(*shape, lo=-size, hi=size)

    for entries in (
        (at(3, 4),), (at(3, 2, 2),), (at(3),), (None, at(4, 2)), (at(3, 5), at(4, 5)), (at(3, 2, 1), at(4, 3), at(5, 1)),
        (at(3, 2), None, at(5, 2)), ([1, 3], at(4, 2, 1), at(5, 3)), (1, at(4, 2)), (1, None, at(5, 2)), (None, at(4, 3), -1),
        ([None, None, -1], [1, 3], at(5, 2)), (s.mask(3),), (s.mask(3, 4),), (s.mask(3, 4, 5),), (None, s.mask(4, 5)),
        (s.mask(3, 4), 2), (s.mask(3, 4), [0, 2]), (torch.tensor([True, False, True]), None, at(5, 2)),
        (torch.tensor(True),), (1, [0, 2]), (),
    ):  # fmt: skip
        s.case("index", s.real(3, 4, 5), *entries, grad=True)
    for entries in ((at(3, 0),), (torch.zeros(3, dtype=torch.bool),), (None, torch.tensor(False))):
        s.case("index", s.real(3, 4), *entries)
    for dtype in ALL_DTYPES:
        s.case("index", s.of(dtype, 3, 2), at(3, 4))
    for dtype in (torch.int64, torch.uint8):
        s.case("index", s.real(3, 2), s.ints(4, lo=0, hi=3, dtype=dtype))
    s.refuse("IndexError", "index", s.real(3), i32([3]))
    s.refuse("IndexError", "index", s.real(3, 2), 3, i32([0]))
    s.refuse("IndexError", "index", s.real(3), i32([0]), i32([0]))
    s.refuse("IndexError", "index", s.real(3, 2), s.mask(2))
    s.refuse("IndexError", "index", s.real(3), s.mask(3, 1))
    s.refuse("ShapeError", "index", s.real(3, 3), at(3, 2), at(3, 3))
    s.refuse("DTypeError", "index", s.real(3), s.real(2))
    s.case("indexSelect", s.real(3, 4), 1, [3, -4, 3], grad=True)
    s.case("indexSelect", s.real(3, 4), 0, [])
    s.refuse("IndexError", "indexSelect", s.real(3), 0, [3])
    s.refuse("ArgumentError", "indexSelect", s.real(3), 0, [0.5], check=False)
