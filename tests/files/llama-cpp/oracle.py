"""`oracle.py make FILE` writes a small random Llama. `oracle.py read FILE` prints what the gguf library reads from one."""

import hashlib
import json
import sys

import gguf
import numpy as np

# One width is whole blocks of 256 and the other is not, which makes llama-quantize fall back to other types.
WIDTH, FEED, WORDS, LAYERS = 512, 544, 64, 2


def make(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(64)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED)
    writer.add_block_count(LAYERS)
    writer.add_head_count(8)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(WORDS)
    writer.add_tokenizer_model("none")
    layer = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    layer |= {"ffn_gate": (FEED, WIDTH), "ffn_up": (FEED, WIDTH), "ffn_down": (WIDTH, FEED)}
    layer |= {"attn_norm": WIDTH, "ffn_norm": WIDTH}
    shapes = {"token_embd": (WORDS, WIDTH), "output_norm": WIDTH, "output": (WORDS, WIDTH)}
    shapes |= {f"blk.{index}.{name}": shape for index in range(LAYERS) for name, shape in layer.items()}
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", (0.02 * rng.standard_t(5, shape)).astype("float32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read(path):
    """Summaries as in ../support.js. Adding zero drops the sign of a zero, which a block of integers does not keep."""
    summaries, types = {}, set()
    for tensor in gguf.GGUFReader(path).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type) + 0
        dtype = "quantized" if tensor.data.dtype == np.uint8 else tensor.data.dtype.name
        summaries[tensor.name] = f"{dtype} {list(values.shape)} {hashlib.sha256(values.tobytes()).hexdigest()[:16]}"
        types.add(tensor.tensor_type.name)
    print(json.dumps({"tensors": summaries, "types": sorted(types)}))


{"make": make, "read": read}[sys.argv[1]](sys.argv[2])
