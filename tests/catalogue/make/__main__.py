"""Makes models of the catalogue: python tests/catalogue/make ROOT NAME...

Each gets a folder of ROOT, with model.onnx, any external data, and two cases.
"""

import shutil
import sys
from pathlib import Path

from cases import write_cases
from recipes import RECIPES


def make(name):
    """The folder gets its name only once it is whole. Gives the model's path."""
    folder = root / name
    if not folder.exists():
        partial = root / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        write_model, feeds_of = RECIPES[name]
        write_model(partial / "model.onnx", make)
        write_cases(partial, feeds_of)
        partial.rename(folder)
    return folder / "model.onnx"


root = Path(sys.argv[1])
for wanted in sys.argv[2:]:
    make(wanted)
