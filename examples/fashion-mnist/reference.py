"""The recipe of model.ts in PyTorch, to compare accuracies.

usage: python examples/fashion-mnist/reference.py FOLDER [--seed 1] [--load FILE]

With --load it tests the weights that train.ts saved, and does not train.
"""

import argparse
import gzip
import math
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR

EPOCHS, BATCH_SIZE, LR, WEIGHT_DECAY, WARM_UP_SHARE = 3, 64, 4e-3, 0.01, 0.1
MEAN, DEVIATION = 72.94, 90.02


class FashionNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, 3, padding=1)
        self.hidden = nn.Linear(32 * 7 * 7, 64)
        self.output = nn.Linear(64, 10)

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images.float() - MEAN) / DEVIATION
        edges = F.max_pool2d(self.conv1(pixels), 2).relu()
        shapes = F.max_pool2d(self.conv2(edges), 2).relu()
        return self.output(self.hidden(shapes.flatten(1)).relu())


def load_examples(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> Tensor:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8).long()


def train(model: FashionNet, images: Tensor, labels: Tensor) -> None:
    steps = EPOCHS * math.ceil(len(labels) / BATCH_SIZE)
    warm_up = math.ceil(WARM_UP_SHARE * steps)
    optimizer = torch.optim.AdamW(model.parameters(), lr=LR, weight_decay=WEIGHT_DECAY)
    phases = [LinearLR(optimizer, 0.05, total_iters=warm_up), CosineAnnealingLR(optimizer, steps - warm_up)]
    schedule = SequentialLR(optimizer, phases, [warm_up])
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels)).split(BATCH_SIZE):
            optimizer.zero_grad()
            F.cross_entropy(model(images[rows]), labels[rows]).backward()
            optimizer.step()
            schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains the Fashion-MNIST example's network in PyTorch.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--load", type=Path)
    flags = parser.parse_args()
    torch.manual_seed(flags.seed)
    model = FashionNet()
    if flags.load:
        model.load_state_dict(load_file(flags.load))
    else:
        train(model, *load_examples(flags.folder, "train"))
    images, labels = load_examples(flags.folder, "t10k")
    with torch.no_grad():
        guesses = torch.cat([model(batch).argmax(1) for batch in images.split(100)])
    print(f"{100 * (guesses == labels).double().mean():.2f}% test accuracy")


if __name__ == "__main__":
    main()
