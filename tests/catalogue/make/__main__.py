"""Makes a model of the catalogue: python tests/catalogue/make ROOT NAME...

Each model gets a folder of ROOT, with model.onnx, any external data, and two cases. A case is a safetensors
file of seeded feeds ("in/NAME") and of native ONNX Runtime's outputs for them ("out/NAME").
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort
from recipes import RECIPES
from safetensors.numpy import save_file


def session(path, level):
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(path, options)


def distance(a, b):
    """The relative error in the 2-norm, or None if the shapes differ."""
    if a.shape != b.shape:
        return None
    a, b = a.astype("float64"), b.astype("float64")
    return float(np.linalg.norm(a - b) / max(np.linalg.norm(b), 1e-30))


def write_cases(folder, feeds_of):
    """The metadata's "spread" is how far ONNX Runtime is from itself, with its optimizer on and off."""
    plain = session(folder / "model.onnx", ort.GraphOptimizationLevel.ORT_DISABLE_ALL)
    optimized = session(folder / "model.onnx", ort.GraphOptimizationLevel.ORT_ENABLE_ALL)
    names = [output.name for output in plain.get_outputs()]
    for case in range(2):
        feeds = feeds_of(case, np.random.default_rng(case), plain)
        feeds = {spec.name: feeds[spec.name] for spec in plain.get_inputs()}
        outputs = dict(zip(names, plain.run(names, feeds)))
        spread = {name: distance(other, outputs[name]) for name, other in zip(names, optimized.run(names, feeds))}
        arrays = {f"in/{name}": value for name, value in feeds.items()}
        arrays |= {f"out/{name}": value for name, value in outputs.items()}
        arrays = {name: np.array(value, order="C") for name, value in arrays.items()}
        save_file(arrays, folder / f"case{case}.safetensors", {"spread": json.dumps(spread)})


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
