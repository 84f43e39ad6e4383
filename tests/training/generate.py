"""Writes PyTorch's answers for the layer and optimizer tests.

usage: python tests/training/generate.py

cases.jsonl describes each case in the words of the JavaScript API, and expected.safetensors holds its tensors.
"""

import json
import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn, optim

HERE = Path(__file__).parent
STEPS = 20
SMALL = {"dimFeedforward": 6, "dropout": 0}

# A class, its arguments, its options, the shapes of its inputs, and the options of its forward call. In the
# last, a list is the shape of a bool mask, or of a float one if it starts with "float".
LAYERS: list[tuple[Any, ...]] = [
    ("Linear", [5, 3], {}, [[2, 4, 5]]),
    ("Linear", [5, 3], {"bias": False}, [[5]]),
    ("Embedding", [6, 3], {"paddingIdx": -2}, [[3, 5]]),
    ("Conv1d", [2, 4, 3], {"stride": 2, "padding": 1, "groups": 2}, [[2, 2, 9]]),
    ("Conv1d", [2, 3, 4], {"padding": "same", "paddingMode": "circular"}, [[2, 7]]),
    ("Conv2d", [2, 3, [3, 2]], {"padding": "same", "dilation": [2, 1]}, [[1, 2, 5, 4]]),
    ("Conv2d", [2, 3, 3], {"padding": [1, 2], "paddingMode": "reflect", "bias": False}, [[1, 2, 4, 4]]),
    ("Conv3d", [1, 2, 2], {"padding": "valid"}, [[1, 1, 3, 3, 3]]),
    ("ConvTranspose1d", [4, 2, 3], {"stride": 2, "outputPadding": 1, "groups": 2}, [[1, 4, 4]]),
    ("ConvTranspose2d", [2, 3, 3], {"stride": 2, "padding": 1}, [[1, 2, 3, 2]]),
    ("ConvTranspose3d", [1, 2, 2], {}, [[1, 1, 2, 2, 2]]),
    *((f"MaxPool{d}d", [2], {"ceilMode": True}, [[1, 2] + [3] * d]) for d in (1, 2, 3)),
    *((f"AvgPool{d}d", [2], {"padding": 1, "countIncludePad": False}, [[1, 2] + [3] * d]) for d in (1, 2, 3)),
    *((f"AdaptiveAvgPool{d}d", [2], {}, [[1, 2] + [3] * d]) for d in (1, 2, 3)),
    *((f"AdaptiveMaxPool{d}d", [2], {}, [[1, 2] + [3] * d]) for d in (1, 2, 3)),
    ("BatchNorm1d", [3], {}, [[5, 3]]),
    ("BatchNorm1d", [3], {"trackRunningStats": False}, [[2, 3, 4]]),
    ("BatchNorm2d", [3], {"momentum": 0.3, "eps": 0.01}, [[2, 3, 2, 3]]),
    ("BatchNorm3d", [2], {"momentum": "cumulative", "affine": False}, [[2, 2, 2, 2, 2]]),
    ("LayerNorm", [5], {}, [[3, 5]]),
    ("LayerNorm", [[2, 3]], {"bias": False}, [[2, 2, 3]]),
    ("GroupNorm", [2, 4], {}, [[2, 4, 3]]),
    ("RMSNorm", [5], {}, [[3, 5]]),
    ("RMSNorm", [[2, 3]], {"eps": 0.1}, [[2, 2, 3]]),
    *((name, [], {}, [[2, 4]]) for name in "ReLU ReLU6 Sigmoid Tanh SiLU Mish SELU LogSigmoid Softsign".split()),
    *((name, [], {}, [[2, 4]]) for name in "Hardsigmoid Hardswish LeakyReLU ELU Softplus GLU GELU Identity".split()),
    ("GELU", [], {"approximate": "tanh"}, [[4]]),
    ("Softmax", [], {"dim": 0}, [[2, 3]]),
    ("LogSoftmax", [], {"dim": 1}, [[2, 3]]),
    ("PReLU", [], {"numParameters": 3}, [[2, 3, 2]]),
    ("Dropout", [], {"p": 0}, [[4]]),
    ("Dropout2d", [], {"p": 1}, [[1, 2, 2, 2]]),
    ("Flatten", [], {}, [[2, 2, 2]]),
    ("Unflatten", [-2, [2, -1]], {}, [[1, 4, 2]]),
    ("Upsample", [], {"scaleFactor": 2, "mode": "bilinear"}, [[1, 1, 2, 2]]),
    ("RNN", [3, 2], {}, [[2, 4, 3]]),
    ("RNN", [3, 2], {"nonlinearity": "relu", "numLayers": 2, "bias": False}, [[4, 3], [2, 2]]),
    ("GRU", [3, 2], {"numLayers": 2, "bidirectional": True}, [[2, 4, 3], [4, 2, 2]]),
    ("LSTM", [3, 2], {}, [[4, 3]]),
    ("LSTM", [3, 2], {"numLayers": 2, "bidirectional": True}, [[2, 4, 3], [4, 2, 2], [4, 2, 2]]),
    ("MultiheadAttention", [4, 2], {}, [[2, 3, 4]], {"attnMask": [3, 3], "keyPaddingMask": [2, 3]}),
    ("MultiheadAttention", [4, 2], {}, [[2, 3, 4], [2, 5, 4], [2, 5, 4]], {"attnMask": ["float", 4, 3, 5]}),
    ("MultiheadAttention", [4, 2], {"kdim": 3, "vdim": 2, "bias": False}, [[3, 4], [5, 3], [5, 2]]),
    ("TransformerEncoderLayer", [4, 2], SMALL, [[2, 3, 4]], {"srcKeyPaddingMask": [2, 3]}),
    ("TransformerEncoderLayer", [4, 2], {**SMALL, "normFirst": True, "activation": "gelu"}, [[2, 3, 4]], {"isCausal": True}),
    ("TransformerDecoderLayer", [4, 2], SMALL, [[2, 3, 4], [2, 5, 4]], {"tgtMask": [3, 3], "memoryKeyPaddingMask": [2, 5]}),
    ("TransformerEncoder", [4, 2], SMALL, [[2, 3, 4]], {"srcMask": [3, 3]}),
    ("TransformerDecoder", [4, 2], {**SMALL, "bias": False}, [[1, 3, 4], [1, 2, 4]], {"tgtIsCausal": True}),
]  # fmt: skip

# A class, its options, and the options of each step.
OPTIMIZERS: list[tuple[Any, ...]] = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weightDecay": 0.01}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "nesterov": True}, {"clipNorm": 0.3}),
    ("Adam", {}),
    ("Adam", {"lr": 0.05, "betas": [0.8, 0.7], "weightDecay": 0.1, "amsgrad": True}),
    ("Adam", {"lr": 0.01, "eps": 0.01, "maximize": True}, {"clipValue": 0.05}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.05, "weightDecay": 0.3}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "centered": True, "weightDecay": 0.01}),
    ("Adagrad", {}),
    ("Adagrad", {"lr": 0.1, "lrDecay": 0.1, "initialAccumulatorValue": 0.2, "weightDecay": 0.01}),
    ("LBFGS", {"lr": 0.2, "maxIter": 2, "maxEval": 3, "historySize": 4}),
    ("LBFGS", {"maxIter": 2, "maxEval": 8, "lineSearchFn": "strong_wolfe"}),
    ("LBFGS", {"lr": 30, "maxIter": 2, "maxEval": 8, "lineSearchFn": "strong_wolfe"}),
    ("LBFGS", {"lr": 0.001, "maxIter": 1, "maxEval": 5, "lineSearchFn": "strong_wolfe"}),
]

SCHEDULES: list[tuple[Any, ...]] = [
    ("StepLR", [3], {"gamma": 0.5}),
    ("MultiStepLR", [[2, 7]], {}),
    ("ExponentialLR", [0.9], {}),
    ("CosineAnnealingLR", [8], {"etaMin": 0.01}),
    ("LinearLR", [], {}),
]

tensors: dict[str, Tensor] = {}


def keep(prefix: str, named: dict[str, Tensor]) -> None:
    tensors.update({f"{prefix}/{name}": value.detach().clone().contiguous() for name, value in named.items()})


def snake(options: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key): None if value == "cumulative" else value for key, value in options.items()}  # fmt: skip


def build(name: str, args: list[Any], options: dict[str, Any]) -> nn.Module:
    if name in ("TransformerEncoder", "TransformerDecoder"):
        return getattr(nn, name)(build(f"{name}Layer", args, options), 2, norm=nn.LayerNorm(args[0]))
    is_sequence = re.match("RNN|GRU|LSTM|Multihead|Transformer", name)
    return getattr(nn, name)(*args, **snake(options), **({"batch_first": True} if is_sequence else {}))


def mask(shape: list[Any]) -> Tensor:
    if shape[0] == "float":
        return torch.randn(shape[1:])
    return (torch.rand(shape) < 0.4).index_fill(-1, torch.tensor(0), False)


def run(name: str, layer: nn.Module, inputs: list[Tensor], masks: dict[str, Any]) -> dict[str, Tensor]:
    masks = snake(masks)
    for flag, needed in (("is_causal", "src_mask"), ("tgt_is_causal", "tgt_mask")):
        if masks.get(flag):
            masks[needed] = nn.Transformer.generate_square_subsequent_mask(inputs[0].shape[1])
    if name == "TransformerEncoder":
        return {"output": layer(*inputs, masks["src_mask"])}
    if name == "LSTM":
        output, (hidden, cell) = layer(inputs[0], tuple(inputs[1:]) or None)
        return {"output": output, "hidden": hidden, "cell": cell}
    if name == "MultiheadAttention":
        return {"output": layer(*(inputs * 3)[:3], **masks)[0]}
    result = layer(*inputs, **masks)
    return dict(zip(("output", "hidden"), result)) if name in ("RNN", "GRU") else {"output": result}


def layer_case(index: int, name: str, args: list[Any], options: dict[str, Any], shapes: list[Any], call: Any = None) -> Any:
    """Two passes in training, with the gradients of the first, and then one after eval()."""
    torch.manual_seed(index)
    prefix = f"layers/{index}"
    layer = build(name, args, options)
    for value in layer.state_dict().values():
        if value.is_floating_point():
            value += 0.3 * torch.rand_like(value)
    keep(f"{prefix}/state", layer.state_dict())
    inputs = [torch.randint(args[0], shape) if name == "Embedding" else 2 * torch.randn(shape) for shape in shapes]
    masks = {key: mask(value) for key, value in (call or {}).items() if isinstance(value, list)}
    flags = {key: value for key, value in (call or {}).items() if key not in masks}
    keep(f"{prefix}/inputs", {str(position): value for position, value in enumerate(inputs)})
    keep(f"{prefix}/masks", masks)
    outputs = run(name, layer, inputs, masks | flags)
    keep(f"{prefix}/training", outputs)
    if outputs["output"].requires_grad:
        sum(output.sin().sum() for output in outputs.values()).backward()
        keep(f"{prefix}/grads", {key: value.grad for key, value in layer.named_parameters()})
    if name.startswith("BatchNorm"):
        run(name, layer, [inputs[0] * 2 + 1], {})
        keep(f"{prefix}/after", layer.state_dict())
    if re.match("BatchNorm|Dropout", name):
        keep(f"{prefix}/eval", run(name, layer.eval(), inputs, {}))
    return {"name": name, "args": args, "options": options, "flags": flags}


def optimizer_case(index: int, name: str, options: dict[str, Any], clipping: Any = None) -> Any:
    """In float64. The last layer is never used, so it gets no gradient."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2), nn.Linear(1, 1))
    x, y = torch.randn(16, 3), torch.randn(16, 2)
    keep("problem", {"x": x, "y": y})
    keep("start", model.state_dict())
    optimizer = getattr(optim, name)(model.double().parameters(), **snake(options))

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = nn.functional.mse_loss(model[:3](x.double()), y.double())
        value.backward()
        if clipping and "clipValue" in clipping:
            nn.utils.clip_grad_value_(model.parameters(), clipping["clipValue"])
        if clipping and "clipNorm" in clipping:
            nn.utils.clip_grad_norm_(model.parameters(), clipping["clipNorm"])
        return value.detach()

    keep(f"optimizers/{index}", {"losses": torch.stack([optimizer.step(loss) for _ in range(STEPS)])})
    keep(f"optimizers/{index}/end", model.state_dict())
    return {"name": name, "options": options, "clipping": clipping}


def schedule_rates(prefix: str, make: Any) -> None:
    optimizer = optim.SGD([torch.zeros(1)], lr=0.5)
    schedule, rates = make(optimizer), []
    for _ in range(STEPS):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        schedule.step()
    keep("schedules", {prefix: torch.tensor(rates, dtype=torch.float64)})


def main() -> None:
    steps = optim.lr_scheduler
    for name, args, options in SCHEDULES:
        schedule_rates(name, lambda optimizer: getattr(steps, name)(optimizer, *args, **snake(options)))
    phases = lambda optimizer: [steps.LinearLR(optimizer, 0.1, total_iters=4), steps.CosineAnnealingLR(optimizer, 16)]
    schedule_rates("SequentialLR", lambda optimizer: steps.SequentialLR(optimizer, phases(optimizer), [4]))
    cases = {
        "layers": [layer_case(index, *case) for index, case in enumerate(LAYERS)],
        "optimizers": [optimizer_case(index, *case) for index, case in enumerate(OPTIMIZERS)],
        "schedules": [{"name": name, "args": args, "options": options} for name, args, options in SCHEDULES],
    }
    lines = (json.dumps({"kind": kind, "index": index, **case}) for kind in cases for index, case in enumerate(cases[kind]))
    (HERE / "cases.jsonl").write_text("".join(f"{line}\n" for line in lines))
    save_file(tensors, HERE / "expected.safetensors")


if __name__ == "__main__":
    main()
