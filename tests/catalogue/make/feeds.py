"""Seeded feeds. Each function takes the case (0, which benchmarks time, or 1), a generator and the session."""

import numpy as np
from sources import npm_file


def noise(rng, *shape):
    return rng.standard_normal(shape).astype("float32")


def images(*shapes, name="pixels"):
    return lambda case, rng, _session: {name: noise(rng, shapes[case][0], 3, *shapes[case][1:])}


def printed_text(case, rng, _session):
    """Lines of small blocks on a white page, so that a detector has something to find."""
    batch, height, width = [(1, 320, 480), (2, 96, 160)][case]
    ink = rng.random((batch, 1, height // 2, width // 2)).repeat(2, 2).repeat(2, 3) < 0.4
    ink[:, :, np.arange(height) % 32 < 18] = False
    return {"x": np.where(ink, -1, 1).repeat(3, 1).astype("float32")}


def file_bytes(case, rng, _session):
    return {"bytes": rng.integers(32, 127, (1 + 2 * case, 2048), "int32")}


def music(case, rng, session):
    return {session.get_inputs()[0].name: noise(rng, 1 + case, 43844, 1) / 8}


def sentences(case, rng, _session):
    batch, length = [(4, 48), (1, 13)][case]
    mask = np.ones((batch, length), "int64")
    mask[1:2, length // 2 :] = 0
    return {"input_ids": rng.integers(1000, 20000, mask.shape), "attention_mask": mask, "token_type_ids": mask * 0}


def empty_caches(session, heads, size):
    names = (spec.name for spec in session.get_inputs() if spec.name.startswith("past_key_values"))
    return {name: np.zeros((1, heads, 0, size), "float32") for name in names}


def caches_after(session, feeds):
    outputs = zip(session.get_outputs(), session.run(None, feeds))
    return {spec.name.replace("present", "past_key_values"): value for spec, value in outputs}


def language_model(heads, size):
    """One token after a context of 100, then a prompt with no cache."""

    def tokens(rng, past, count):
        return {
            "input_ids": rng.integers(100, 20000, (1, count)),
            "attention_mask": np.ones((1, past + count), "int64"),
            "position_ids": np.arange(past, past + count)[None],
        }

    def feeds(case, rng, session):
        prompt = tokens(rng, 0, [100, 24][case]) | empty_caches(session, heads, size)
        return prompt if case else tokens(rng, 100, 1) | caches_after(session, prompt)

    return feeds


def whisper_encoder(case, rng, _session):
    return {"input_features": noise(rng, case + 1, 80, 3000) / 2}


def whisper_decoder(case, rng, session):
    """A step on the branch that uses the cache, then the prompt on the other."""
    prompt = {"input_ids": np.array([[50258, 50259, 50359, 50363]]), "encoder_hidden_states": noise(rng, 1, 1500, 384)}
    prompt |= {"use_cache_branch": np.array([False])} | empty_caches(session, 6, 64)
    step = {"input_ids": np.array([[2425]]), "use_cache_branch": np.array([True])}
    return prompt if case else prompt | caches_after(session, prompt) | step


def waveform(case, rng, _session):
    return {"input_values": noise(rng, 1, [32000, 9000][case])}


def silero(case, rng, _session):
    batch, samples, rate = [(1, 576, 16000), (3, 288, 8000)][case]
    return {"input": noise(rng, batch, samples) / 8, "state": noise(rng, 2, batch, 128) / 8, "sr": np.array(rate)}


def piper(case, rng, _session):
    """With both of its noises scaled to 0, so that a run can be repeated."""
    count = [41, 17][case]
    phonemes = rng.integers(14, 60, (1, count))
    phonemes[:, 1::2] = 0
    return {"input": phonemes, "input_lengths": np.array([count]), "scales": np.array([0, 1, 0], "float32")}


def kokoro(case, _rng, _session):
    """The phonemes of "hello world" and of "hello". A random voice would give mere noise, so this is a real one."""
    tokens = [50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 54, 46][: [12, 6][case]]
    voice = np.frombuffer(npm_file("kokoro-js@1.2.1", "voices/af_heart.bin"), "float32").reshape(-1, 1, 256)
    return {"input_ids": np.array([[0, *tokens, 0]]), "style": voice[len(tokens)], "speed": np.ones(1, "float32")}
