"""Writes expected/variants/: tiny random models, and what their reference implementations give for many configs.

    pip install torch transformers sentence-transformers timm && python tests/models/variants.py

A variant is its family's files with some JSON fields replaced, and without the weights that `omit` matches.
"""

import json
import re
import tempfile
from pathlib import Path

import timm
import torch
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, AutoTokenizer, BertConfig, BertModel, LlamaConfig, LlamaForCausalLM

from generate import STORY, packed

FOLDER = Path(__file__).parent / "expected/variants"
SIZES = dict(hidden_size=16, intermediate_size=24, num_attention_heads=2, num_hidden_layers=2)


def randomized(model, family):
    """Saves weights in which every bias and norm matters, and gives them."""
    weights = {}
    for name, value in model.state_dict().items():
        noise = torch.randn(value.shape) * (1.5 / value[0].numel() ** 0.5 if value.ndim > 1 else 0.2)
        is_gain = value.ndim == 1 and name.endswith(("weight", "running_var"))
        weights[name] = (noise + is_gain).half() if value.is_floating_point() else value
    save_file(weights, FOLDER / f"{family}.safetensors", {"format": "pt"})
    return weights


def record(family, files, weights, variants, run):
    results = {}
    for name, variant in variants.items():
        with tempfile.TemporaryDirectory() as folder:
            for file in files.keys() | variant["files"].keys():
                base, change = files.get(file, {}), variant["files"].get(file, {})
                Path(folder, file).parent.mkdir(exist_ok=True)
                if change is not None:
                    content = base | change if isinstance(change, dict) and isinstance(base, dict) else change or base
                    Path(folder, file).write_text(json.dumps(content))
            kept = {key: value for key, value in weights.items() if not re.search(variant.get("omit", "^$"), key)}
            save_file(kept, f"{folder}/model.safetensors", {"format": "pt"})
            results[name] = variant | run(folder)
    (FOLDER / f"{family}.json").write_text(json.dumps({"files": files, "variants": results}, ensure_ascii=False) + "\n")


def llama2_tokenizer():
    """Llama 2's kind: a mark for each space and one before the text, and bytes for what is unknown."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    special = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    tokenizer.train_from_iterator(STORY.split(), trainers.BpeTrainer(vocab_size=360, special_tokens=special, show_progress=False))
    description = json.loads(tokenizer.to_str())
    return description | {"added_tokens": description["added_tokens"][:3]}


def llama():
    config = SIZES | dict(vocab_size=360, num_key_value_heads=1, eos_token_id=2)
    weights = randomized(LlamaForCausalLM(LlamaConfig(**config, attention_bias=True, mlp_bias=True)), "llama")
    template = "{{ bos_token }}{% for message in messages %}[INST] {{ message['content'] | trim }} [/INST]{% endfor %}"
    files = {
        "config.json": config | {"model_type": "llama"},
        "tokenizer.json": llama2_tokenizer(),
        "tokenizer_config.json": dict(tokenizer_class="LlamaTokenizer", bos_token="<s>", eos_token="</s>", chat_template=template),
    }
    llama3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=128)
    configs = {name: {"hidden_act": name} for name in "silu swish gelu gelu_new gelu_fast gelu_pytorch_tanh relu relu2".split()}
    configs |= {
        "linear rope": {"rope_scaling": {"type": "linear", "factor": 4.0}, "rope_theta": 500.0},
        "llama3 rope": {"rope_scaling": llama3},
        "tied": {"tie_word_embeddings": True, "rms_norm_eps": 0.1},
        "mistral": {"model_type": "mistral", "sliding_window": None},
        "sliding window": {"model_type": "mistral", "sliding_window": 5},
    }
    variants = {name: {"files": {"config.json": fields}, "omit": "bias"} for name, fields in configs.items()}
    variants["tied"]["omit"] = "bias|lm_head"
    variants["biases"] = {"files": {"config.json": {"attention_bias": True, "mlp_bias": True}}}
    variants["qwen2"] = {"files": {"config.json": {"model_type": "qwen2", "sliding_window": 5}}, "omit": r"(o_proj|mlp\..*)\.bias"}
    variants["no first token"] = {"files": {"tokenizer_config.json": {"add_bos_token": False}}, "omit": "bias"}

    def run(folder):
        tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        text = "The ferry made its  first crossing , naïvely 🦩 at six."
        tokens, chat = tokenizer(text).input_ids, tokenizer.apply_chat_template([{"role": "user", "content": " Hi "}], return_dict=False)
        return {"text": text, "tokens": tokens, "chat": chat, "logits": packed(model(torch.tensor([tokens])).logits[0, -2:, :24])}

    record("llama", files, weights, variants, run)


def encoder():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(lowercase=False), pre_tokenizers.BertPreTokenizer()
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    tokenizer.train_from_iterator([STORY], trainers.WordPieceTrainer(vocab_size=120, special_tokens=special, show_progress=False))
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    config = SIZES | dict(vocab_size=120, max_position_embeddings=40, pad_token_id=1)
    weights = randomized(BertModel(BertConfig(**config)), "encoder")
    modules = [{"name": path, "path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in (("", "Transformer"), ("pool", "Pooling"))]
    modules[0]["name"] = "encoder"
    files = {
        "config.json": config | {"model_type": "bert"},
        "tokenizer.json": json.loads(tokenizer.to_str()),
        "tokenizer_config.json": {"tokenizer_class": "BertTokenizer", "do_lower_case": False, "model_max_length": 30},
        "modules.json": modules,
        "pool/config.json": {"word_embedding_dimension": 16},
    }
    flags = {f"pooling_mode_{flag}": True for flag in ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens")}
    changes = {family: {"config.json": {"model_type": family}} for family in ("bert", "roberta", "xlm-roberta", "camembert")}
    changes |= {
        "relu": {"config.json": {"hidden_act": "relu", "layer_norm_eps": 0.1}},
        "bare": {"modules.json": None},
        "cls": {"pool/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}},
        "named pooling": {"pool/config.json": {"pooling_mode": "max"}},
        "joined poolings": {"pool/config.json": flags},
        "short and lower-cased": {"sentence_bert_config.json": {"max_seq_length": 9, "do_lower_case": True}},
        "uncased tokenizer": {"tokenizer_config.json": {"do_lower_case": True}},
        "prompts": {"config_sentence_transformers.json": {"prompts": {"query": "ask: ", "document": "tell: "}}},
    }

    def run(folder):
        model = SentenceTransformer(folder, model_kwargs={"dtype": torch.float32})
        texts, options = ["The Ferry [PAD] made it", STORY[:200], "Odile"], dict(normalize_embeddings=True, convert_to_tensor=True)
        return {"texts": texts, "documents": packed(model.encode_document(texts, **options)), "query": packed(model.encode_query(texts[:1], **options))}

    record("encoder", files, weights, {name: {"files": change} for name, change in changes.items()}, run)


def resnet():
    """Bottlenecks with grouped convolutions."""
    model = timm.create_model("resnext50_32x4d", layers=(2, 1, 1, 1), channels=(4, 4, 8, 8), cardinality=2, base_width=32, num_classes=5).eval()
    weights = randomized(model, "resnet")
    model.load_state_dict(weights)
    preprocessing = dict(input_size=[3, 64, 64], crop_pct=0.9, interpolation="bilinear", mean=[0.5] * 3, std=[0.5] * 3)
    files = {"config.json": dict(architecture="resnext50_32x4d", label_names=list("abcde"), pretrained_cfg=preprocessing)}
    image = (torch.arange(3 * 64 * 64) * 37 % 101 / 50 - 1).reshape(1, 3, 64, 64)
    record("resnet", files, weights, {"resnext": {"files": {}}}, lambda _: {"logits": packed(model(image))})


FOLDER.mkdir(exist_ok=True)
with torch.no_grad():
    for make in (llama, encoder, resnet):
        torch.manual_seed(0)
        make()
