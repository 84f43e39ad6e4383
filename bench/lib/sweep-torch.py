"""Reads cases as JSON, and prints PyTorch's least time for each, in ms: null where it lacks the op for the dtype."""

import json
import sys
import time

import torch

torch.set_num_threads(1)
job = json.load(sys.stdin)


def least_ms(expression, shape, dtype):
    dtype = getattr(torch, dtype)
    x, y = (torch.rand(shape) * 0.9 + 0.05 for _ in range(2))
    if not dtype.is_floating_point:
        x, y = (t < 0.5 if dtype == torch.bool else t * 100 for t in (x, y))
    names = {"torch": torch, "F": torch.nn.functional, "x": x.to(dtype), "y": y.to(dtype)}
    names.update(mask=torch.rand(shape) < 0.5, index=torch.randint(shape[-1], shape))
    call = eval(f"lambda: {expression}", names)
    try:
        call()
    except (RuntimeError, TypeError):
        return None
    times = []
    while len(times) < 3 or sum(times) < job["budgetMs"]:
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1000)
    return min(times)


json.dump([least_ms(*case) for case in job["cases"]], sys.stdout)
