"""Exports a pretrained ResNet-18 with a new head, then fine-tunes it in PyTorch as train.ts does.

usage: python examples/fine-tune/reference.py MODEL.onnx DATA_FOLDER [--steps 100]
"""

import argparse
import re
import runpy
from pathlib import Path

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

BATCH_SIZE, LR, MOMENTUM, TEST_COUNT = 32, 0.01, 0.9, 500
LAST_LAYERS = r"(layer4\.1\..*|fc)\.(weight|bias)$"

fashion = runpy.run_path(str(Path(__file__).parent.parent / "fashion-mnist" / "reference.py"))


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resnet = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10, in_chans=1)

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images.float() - fashion["MEAN"]) / fashion["DEVIATION"]
        return self.resnet(F.interpolate(pixels, scale_factor=2, mode="bilinear"))


def export(model: Classifier, path: Path) -> None:
    # Folding would merge the batch norms into the filters, and lose the names of both.
    torch.onnx.export(
        model,
        (torch.zeros(1, 1, 28, 28, dtype=torch.uint8),),
        path,
        input_names=["images"],
        output_names=["logits"],
        dynamic_axes={"images": {0: "batch"}, "logits": {0: "batch"}},
        do_constant_folding=False,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Exports a classifier, and fine-tunes it in PyTorch.")
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=100)
    flags = parser.parse_args()
    torch.manual_seed(1)
    model = Classifier().eval()
    export(model, flags.model)

    for name, parameter in model.named_parameters():
        parameter.requires_grad = re.search(LAST_LAYERS, name) is not None
    optimizer = torch.optim.SGD(model.parameters(), lr=LR, momentum=MOMENTUM)
    images, labels = fashion["load_examples"](flags.folder, "train")
    batches = zip(range(1, flags.steps + 1), images.split(BATCH_SIZE), labels.split(BATCH_SIZE))
    for step, batch, targets in batches:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(batch), targets)
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss:.6f}")

    images, labels = fashion["load_examples"](flags.folder, "t10k")
    with torch.no_grad():
        is_right = model(images[:TEST_COUNT]).argmax(1) == labels[:TEST_COUNT]
    print(f"{100 * is_right.double().mean():.1f}% test accuracy")


if __name__ == "__main__":
    main()
