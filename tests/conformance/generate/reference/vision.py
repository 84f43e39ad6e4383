"""Boxes and images."""

from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

from .naming import Table, borrow


def _roi_align(x: Tensor, boxes: Tensor | list[Tensor], size: Any, **options: Any) -> Tensor:
    same = boxes.to(x.dtype) if isinstance(boxes, Tensor) else [each.to(x.dtype) for each in boxes]
    rows = same if isinstance(same, Tensor) else torch.cat([F.pad(each, (1, 0), value=i) for i, each in enumerate(same)])
    if not rows.isfinite().all() or ((rows[:, 0] < 0) | (rows[:, 0] >= len(x))).any() or 0 in x.shape[2:]:
        raise IndexError("torchvision would read outside the images")
    return torchvision.ops.roi_align(x, same, size, **options)


def _unpool(dims: int) -> Any:
    function = getattr(F, f"max_unpool{dims}d")
    return lambda x, indices, kernel, **options: function(x, indices.long(), kernel, **options)


OPS: Table = {
    **borrow(F, "affineGrid instanceNorm pixelShuffle pixelUnshuffle"),
    **{f"maxUnpool{dims}d": _unpool(dims) for dims in (1, 2, 3)},
    "nms": lambda boxes, scores, threshold: torchvision.ops.nms(boxes, scores, threshold).int(),
    "roiAlign": _roi_align,
}
