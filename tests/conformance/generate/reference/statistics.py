"""Counting, quantiles, and reductions that pass over NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .naming import Table
from .numeric import reduction


def _unique(x: Tensor, dim: int | None = None) -> dict[str, Tensor]:
    values, inverse, counts = x.unique(return_inverse=True, return_counts=True, dim=dim)
    return {"values": values, "inverse": inverse.int(), "counts": counts.int()}


def _bincount(x: Tensor, weights: Tensor | None = None, min_length: int = 0) -> Tensor:
    counts = x.bincount(weights, min_length)
    return counts.int() if weights is None else counts


def _histogram(x: Tensor, bins: int | Tensor = 100, weights: Tensor | None = None, **options: Any) -> dict[str, Tensor]:
    real = x if x.is_floating_point() else x.to(torch.get_default_dtype())
    return dict(zip(("counts", "edges"), torch.histogram(real, bins, weight=weights, **options), strict=True))


def _quantile(x: Tensor, q: Tensor | float, dim: int | None = None, keep_dim: bool = False, **options: Any) -> Tensor:
    return (x if x.is_floating_point() else x.to(torch.get_default_dtype())).quantile(q, dim, keep_dim, **options)


def _nan_extreme(function: Callable[..., Tensor], numpys: Callable[..., Any], worst: float) -> Callable[..., Tensor]:
    """PyTorch has no such op, so this is a form with gradients that must give NumPy's values."""

    def run(x: Tensor, dim: list[int], keepdim: bool) -> Tensor:
        best = function(x.masked_fill(x.isnan(), worst) if x.is_floating_point() else x, dim, keepdim)
        best = best.masked_fill(x.isnan().all(dim, keepdim), math.nan) if x.is_floating_point() else best
        wanted = numpys(x.detach().double().numpy(), tuple(dim), keepdims=keepdim)
        np.testing.assert_array_equal(best.detach().double().numpy(), wanted)
        return best

    return reduction(run)


OPS: Table = {
    "unique": _unique,
    "bincount": _bincount,
    "histogram": _histogram,
    "countNonzero": reduction(lambda x, dim, keepdim: (x != 0).sum(dim, keepdim).int()),
    "searchSorted": lambda x, values, right=False: torch.searchsorted(x, values, right=right).int(),
    "quantile": _quantile,
    "nanSum": reduction(torch.nansum),
    "nanMean": reduction(torch.nanmean),
    "nanMax": _nan_extreme(torch.amax, np.nanmax, -math.inf),
    "nanMin": _nan_extreme(torch.amin, np.nanmin, math.inf),
    "nanToNum": lambda x, nan=0, pos_inf=None, neg_inf=None: x.nan_to_num(nan, pos_inf, neg_inf),
    "corrcoef": torch.corrcoef,
    "diff": torch.diff,
}
