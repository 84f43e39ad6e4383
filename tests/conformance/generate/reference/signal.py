"""Fourier transforms, with complex numbers as pairs in a last dim."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .naming import Table


def _in_pairs(function: Callable[..., Tensor], takes_pairs: bool) -> Callable[..., Tensor]:
    def run(x: Tensor, *args: Any, **options: Any) -> Tensor:
        if "window" in options:
            options["win_length"] = len(options["window"])
        result = function(torch.view_as_complex(x.contiguous()) if takes_pairs else x, *args, **options)
        return torch.view_as_real(result) if result.is_complex() else result

    return run


_TRANSFORMS = "fft ifft rfft irfft fft2 ifft2 rfft2 irfft2".split()

OPS: Table = {
    **{name: _in_pairs(getattr(torch.fft, name), not name.startswith("r")) for name in _TRANSFORMS},
    "fftShift": lambda x, dims=None: torch.fft.fftshift(x, dims),
    "ifftShift": lambda x, dims=None: torch.fft.ifftshift(x, dims),
    "stft": _in_pairs(lambda x, n, **options: torch.stft(x, n, return_complex=True, **options), False),
    "istft": _in_pairs(torch.istft, True),
}
