"""Usage: python -m generate.vary OUT.jsonl [--seed N] [--rounds N] [family ...]

Writes fresh cases, made by changing the committed ones: other dtypes, sizes, arguments and values. A variation
that the reference refuses, or whose own tolerance it misses, is left out.
"""

import argparse
import importlib
import json
import pkgutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import families
from .encoding import leaves, map_leaves
from .quantized import Quantized, quantize
from .suite import ALL_DTYPES, INF, NAN, Suite
from .tolerance import EXACT, SUMMED

# Random ops, and those where the API has rules of its own that the reference does not state.
_LEFT_OUT = ("dropout", "bernoulli", "multinomial", "tensor", "data", "toArray", "item")


class Varied(Suite):
    """Adds variations of each ordinary case in place of the case itself."""

    def __init__(self, family: str, seed: int, rounds: int) -> None:
        super().__init__(f"{family} {seed}")
        self.rounds = rounds

    def given(self, *args: Any, **options: Any) -> None:
        pass

    refuse = given

    def case(self, op: str, *args: Any, **options: Any) -> None:
        if options.get("note") or op in _LEFT_OUT or any(isinstance(leaf, Quantized) for leaf in leaves(args).values()):
            return
        tol = options.get("tol") or self.tol
        for _ in range(self.rounds):
            change = self._pick([self._retype, self._resize, self._resize, self._nudge, self._spike, self._quantize])
            varied = map_leaves(change(args), args)
            keeps_gradient = change in (self._resize, self._nudge)
            if change == self._quantize and op.startswith(("matmul", "linear", "conv")):
                continue  # These may round their activations, and have their own cases.
            names, problems = set(self.cases), len(self.problems)
            grad = options.get("grad", False) if keeps_gradient else False
            loose = SUMMED if tol == EXACT and change == self._retype else tol
            super().case(op, *varied, **options | {"grad": grad, "tol": loose, "note": change.__name__.strip("_")})
            if len(self.problems) > problems:
                del self.cases[(set(self.cases) - names).pop()]

    def _pick(self, choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def _retype(self, args: Any) -> Callable[[Any], Any]:
        tensors = [leaf for leaf in leaves(args).values() if isinstance(leaf, Tensor)]
        old, new = tensors and self._pick(tensors).dtype, self._pick(ALL_DTYPES)

        def change(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor) or leaf.dtype != old:
                return leaf
            return (leaf if new.is_floating_point or not old.is_floating_point else (3 * leaf).abs().nan_to_num(1, 9, 9)).to(
                new
            )

        return change

    def _resize(self, args: Any) -> Callable[[Any], Any]:
        """Every dim of one size takes another, and is filled by drawing from the tensor's own values."""
        sizes = [size for leaf in leaves(args).values() if isinstance(leaf, Tensor) for size in leaf.shape]
        old, new = self._pick(sizes or [0]), self._pick([0, 1, 2, 4, 7, 8, 13, 16, 21, 37])

        def change(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor) or old not in leaf.shape or leaf.numel() == 0:
                return leaf
            shape = [new if size == old else size for size in leaf.shape]
            if np.prod(shape) > 20_000:
                return leaf
            picks = self.rng.integers(leaf.numel(), size=shape)
            drawn = (
                torch.tensor(leaf.reshape(-1).tolist(), dtype=leaf.dtype)[torch.from_numpy(picks)]
                if leaf.dtype.is_signed
                else leaf
            )
            return (
                drawn * torch.tensor(self.rng.uniform(0.9, 1, shape)).to(leaf.dtype) if leaf.is_floating_point() else drawn
            )

        return change

    def _nudge(self, _args: Any) -> Callable[[Any], Any]:
        def change(leaf: Any) -> Any:
            if isinstance(leaf, bool):
                return self._pick([False, True])
            return leaf + self._pick([-2, -1, 0, 0, 1, 2]) if isinstance(leaf, int) else leaf

        return change

    def _spike(self, _args: Any) -> Callable[[Any], Any]:
        def change(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor) or not leaf.is_floating_point() or leaf.numel() == 0:
                return leaf
            spiked = leaf.clone().contiguous()
            spiked.view(-1)[self.rng.integers(leaf.numel())] = self._pick([NAN, INF, -INF, 0.0, -0.0])
            return spiked

        return change

    def _quantize(self, _args: Any) -> Callable[[Any], Any]:
        def change(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor) or leaf.dtype != torch.float32 or leaf.dim() == 0 or not leaf.isfinite().all():
                return leaf
            return quantize(leaf, **self._pick([{"dim": 0}, {"bits": 4, "blockSize": 2, "mode": "affine"}]))

        return change


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m generate.vary")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("family", nargs="*")
    options = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with options.out.open("w") as out:
        for family in options.family or [module.name for module in pkgutil.iter_modules(families.__path__)]:
            suite = Varied(family, options.seed, options.rounds)
            importlib.import_module(f"{families.__name__}.{family}").build(suite)
            out.writelines(json.dumps(case, allow_nan=False) + "\n" for case in suite.cases.values())
            print(f"{family}: {len(suite.cases)} cases")


if __name__ == "__main__":
    main()
