"""A model's two cases. Each is a safetensors file of seeded feeds ("in/NAME") and of native ONNX Runtime's
outputs for them ("out/NAME").

A model that rounds its activations is chaotic: one value that rounds the other way changes many after it. So
its cases also have the first output of copies whose floats are a few units in the last place off ("nudged/N"),
which shows how well ONNX Runtime agrees with itself.
"""

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper
from safetensors.numpy import save_file

NUDGES = 5
ROUNDING = {"QuantizeLinear", "DynamicQuantizeLinear"}


def session_of(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(model, options)


def nudged(path, seed):
    model, rng = onnx.load(path), np.random.default_rng(seed)
    for stored in model.graph.initializer:
        # Small constants may be exponents or sizes.
        if stored.data_type == onnx.TensorProto.FLOAT and np.prod(stored.dims) > 16:
            values = numpy_helper.to_array(stored) * (1 + 1e-6 * rng.standard_normal(stored.dims))
            stored.CopyFrom(numpy_helper.from_array(values.astype("float32"), stored.name))
    return session_of(model.SerializeToString())


def write_cases(folder, feeds_of):
    path = folder / "model.onnx"
    session = session_of(path)
    names = [output.name for output in session.get_outputs()]
    rounds = any(node.op_type in ROUNDING for node in onnx.load(path, load_external_data=False).graph.node)
    copies = [nudged(path, seed) for seed in range(NUDGES if rounds else 0)]
    for case in range(2):
        feeds = feeds_of(case, np.random.default_rng(case), session)
        feeds = {spec.name: feeds[spec.name] for spec in session.get_inputs()}
        arrays = {f"in/{name}": value for name, value in feeds.items()}
        arrays |= {f"out/{name}": value for name, value in zip(names, session.run(names, feeds))}
        arrays |= {f"nudged/{index}": copy.run(names[:1], feeds)[0] for index, copy in enumerate(copies)}
        save_file({name: np.array(value, order="C") for name, value in arrays.items()}, folder / f"case{case}.safetensors")
