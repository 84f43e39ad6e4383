"""NumPy's indexing, and tensors like another."""

import torch

from ..suite import ALL_DTYPES, Suite, i32


def build(s: Suite) -> None:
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
