"""Converts a Llama model on Hugging Face to GGUF, in llama.cpp's layout.

    pip install gguf safetensors ml_dtypes huggingface_hub
    python examples/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct Q4_0 smollm2-q4_0.gguf
"""

import argparse
import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

Type = gguf.GGMLQuantizationType
TYPES = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1"]


def model_file(model, name):
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def interleaved(weight, heads):
    """Puts the two rows of each rotary pair side by side."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def check(config, tokenizer):
    """Refuses what the file would not record, since the model would then run wrongly."""
    plain = dict(model_type="llama", hidden_act="silu", rope_scaling=None, attention_bias=False, mlp_bias=False)
    plain |= dict(head_dim=config["hidden_size"] // config["num_attention_heads"], rope_type="default", quantization_config=None)
    settings = config | config.get("rope_parameters", {})
    for name, value in plain.items():
        if settings.get(name) not in (None, value):
            raise SystemExit(f"config.json: {name} is {settings[name]!r}, and this script converts only {value!r}")
    splitters = [step["type"] for step in (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])]
    if splitters != ["Digits", "ByteLevel"] or tokenizer["normalizer"]:
        raise SystemExit("tokenizer.json is not of SmolLM's kind; use llama.cpp's convert_hf_to_gguf.py")


def add_settings(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer, tokenizer):
    """SmolLM's kind: byte-level BPE, with digits split singly."""
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = [gguf.TokenType.CONTROL if id in special else gguf.TokenType.NORMAL for id in range(len(vocabulary))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(kinds)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])


def convert(model, kind, path):
    config = json.loads(model_file(model, "config.json").read_text())
    tokenizer, tokenizer_config = (
        json.loads(model_file(model, name).read_text(encoding="utf-8")) for name in ("tokenizer.json", "tokenizer_config.json")
    )
    check(config, tokenizer)
    writer = gguf.GGUFWriter(path, "llama")
    add_settings(writer, config)
    add_tokenizer(writer, tokenizer)
    if template := tokenizer_config.get("chat_template"):
        writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in load_file(model_file(model, "model.safetensors")).items():
        values, layer, stored = tensor.astype("float32"), name.split(".")[-2], kind
        if layer in heads:
            values = interleaved(values, heads[layer])
        if values.ndim == 1:
            stored = Type.F32
        elif layer in ("embed_tokens", "lm_head") and kind.name.startswith("Q"):
            stored = Type.Q8_0
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name on Hugging Face, or a folder")
    parser.add_argument("type", choices=TYPES)
    parser.add_argument("output")
    arguments = parser.parse_args()
    convert(arguments.model, Type[arguments.type], arguments.output)
