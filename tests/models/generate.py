"""Writes expected/ from the models' reference implementations.

    pip install torch transformers accelerate timm gguf ml_dtypes && python tests/models/generate.py [NAME...]
"""

import base64
import json
import sys
import tempfile
from pathlib import Path

import timm
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "../../examples"))
from to_gguf import Type, convert  # noqa: E402

STORY = (HERE / "../../examples/data/ferry.txt").read_text()


def packed(values):
    """Little-endian float32, in base 64."""
    return base64.b64encode(values.numpy().astype("<f4").tobytes()).decode()


def minilm(repo="sentence-transformers/all-MiniLM-L6-v2"):
    texts = [
        "The cat hides under the bed whenever there is a thunderstorm.",
        "Hi",
        "The café's naïve façade — 東京, 2024! 🙂",
        STORY,
        "Stretch the calves after a run.",
        "Honey and lemon soothe throats.",
        "",
    ]
    batch = AutoTokenizer.from_pretrained(repo)(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    tokens = AutoModel.from_pretrained(repo)(**batch).last_hidden_state
    mask = batch.attention_mask[..., None]
    embeddings = torch.nn.functional.normalize((tokens * mask).sum(1) / mask.sum(1))
    return {"texts": texts, "embeddings": [packed(row) for row in embeddings]}


def resnet():
    """On the pattern that resnet.test.js draws too."""
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    y, x, channel = torch.meshgrid(torch.arange(224), torch.arange(224), torch.arange(3), indexing="ij")
    pixels = ((x - 90) ** 2 // (9 + channel) + (y - 120) ** 2 // 14 + 40 * channel) % 256
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return {"logits": packed(model(((pixels / 255 - mean) / std).permute(2, 0, 1)[None])[0])}


def llama(repo="HuggingFaceTB/SmolLM2-135M-Instruct"):
    tokenizer = AutoTokenizer.from_pretrained(repo)
    model = AutoModelForCausalLM.from_pretrained(repo, dtype=torch.float32)
    message = "Tell me a story about a lighthouse keeper."
    chat = [{"role": "user", "content": message}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    reply = model.generate(**prompt, max_new_tokens=50, do_sample=False)[0, prompt.input_ids.shape[1] :]
    assert len(reply) == 50
    ids = tokenizer(STORY, return_tensors="pt").input_ids
    return {
        "message": message,
        "prompt": prompt.input_ids[0].tolist(),
        "reply": reply.tolist(),
        "replyText": tokenizer.decode(reply),
        "perplexity": model(ids, labels=ids).loss.exp().item(),
    }


def gguf():
    """A random model of a few kilobytes, converted, and read back by transformers' own GGUF reader."""
    text = "<|im_start|>Odile had 12 oranges, naïvely."
    tokenizer = Tokenizer(models.BPE())
    splitters = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splitters)
    alphabet, special = pre_tokenizers.ByteLevel.alphabet(), ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokenizer.train_from_iterator([STORY], trainers.BpeTrainer(vocab_size=320, initial_alphabet=alphabet, special_tokens=special))
    sizes = dict(hidden_size=64, intermediate_size=96, num_attention_heads=4, num_key_value_heads=2, num_hidden_layers=2)
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(vocab_size=320, tie_word_embeddings=True, initializer_range=0.15, **sizes))
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save(f"{folder}/tokenizer.json")
        template = "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"
        Path(folder, "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
        convert(folder, Type.Q4_0, HERE / "expected/small.gguf")
    tokens = tokenizer.encode(text).ids
    converted = AutoModelForCausalLM.from_pretrained(HERE / "expected", gguf_file="small.gguf", dtype=torch.float32)
    logits = converted(torch.tensor([tokens])).logits[0, -1]
    assert torch.cosine_similarity(logits, model(torch.tensor([tokens])).logits[0, -1], 0) > 0.9
    return {"text": text, "tokens": tokens, "logits": packed(logits)}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for make in (minilm, resnet, llama, gguf):
        if sys.argv[1:] and make.__name__ not in sys.argv[1:]:
            continue
        text = json.dumps(make(), indent=2, ensure_ascii=False)
        (HERE / "expected" / f"{make.__name__}.json").write_text(text + "\n")
