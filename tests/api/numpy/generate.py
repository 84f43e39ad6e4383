"""Writes expected.npz: inputs for the tasks of docs/numpy.md, and what the libraries named there make of them.

Needs NumPy, SciPy, torchvision and transformers.
"""

from pathlib import Path

import numpy as np
import torch
import torchvision
from scipy import linalg, ndimage, signal, spatial, special
from transformers.audio_utils import mel_filter_bank

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def pairs(z):
    return np.stack([z.real, z.imag], -1)


def statistics():
    samples, labels = normal(4, 500), rng.integers(-20, 20, 300).astype(np.int32)
    counts, edges = np.histogram(samples, 24, range=(-3, 3))
    values, occurrences = np.unique(labels, return_counts=True)
    density = np.histogram(samples, 10, density=True)[0]
    quartiles = np.quantile(samples, [0.25, 0.5, 0.75], axis=1)
    return locals()


def least_squares():
    x = rng.uniform(0, 10, 200).astype(np.float32)
    y = 1 + 2 * x - 0.3 * x**2 + normal(200)
    parabola = linalg.lstsq(np.vander(x.astype(float), 3, increasing=True), y)[0]
    deficient = rng.integers(-4, 5, (12, 3)) @ rng.integers(-4, 5, (3, 6)).astype(float)
    shortest = np.linalg.lstsq(deficient, y[:12])[0]
    return locals()


def image_filter():
    image = normal(20, 27)
    blurred = np.fft.irfft2(ndimage.fourier_gaussian(np.fft.rfft2(image.astype(float)), 1.5, n=27), image.shape)
    return locals()


def audio():
    sound = normal(600)
    transform = signal.ShortTimeFFT(signal.get_window("hann", 64), 16, 1, phase_shift=None)
    frames = transform.stft(sound.astype(float), padding="even")
    low = np.arange(33)[:, None] < 8
    # SciPy adds the frames that overhang either end, so only the middle of its signal is compared.
    return {
        "sound": sound,
        "spectrum": pairs(frames[:, -transform.p_min :][:, :38]).astype(np.float32),
        "muffled": transform.istft(frames * low, k1=600)[32:-48],
        "htk": mel_filter_bank(65, 10, 0, 8000, 16000).astype(np.float32),
        "slaney": mel_filter_bank(65, 10, 50, 7000, 16000, "slaney", "slaney").astype(np.float32),
    }


def detection():
    corners = rng.uniform(0, 100, (300, 2))
    boxes = np.hstack([corners, corners + rng.uniform(5, 40, (300, 2))]).astype(np.float32)
    scores, classes = normal(300), rng.integers(0, 3, 300).astype(np.int32)
    kept = torchvision.ops.nms(torch.tensor(boxes), torch.tensor(scores), 0.4).numpy()
    keptByClass = torchvision.ops.batched_nms(*map(torch.tensor, (boxes, scores, classes)), 0.4).numpy()
    return locals()


def scientific():
    reals = np.concatenate([rng.uniform(-30, 30, 150), 10 ** rng.uniform(-20, 20, 50)])
    lgamma, digamma, trigamma = special.gammaln(reals), special.digamma(reals), special.polygamma(1, reals)
    chances = np.concatenate([rng.uniform(-1, 1, 50), 1 - 10 ** rng.uniform(-16, 0, 50)])
    erfinv = special.erfinv(chances)
    points = 1000 + normal(30, 5) / 100
    distances = spatial.distance.cdist(points, points).astype(np.float32)
    generator = 3 * rng.standard_normal((6, 6))
    exponential = linalg.expm(generator)
    return locals()


tasks = (statistics, least_squares, image_filter, audio, detection, scientific)
np.savez_compressed(Path(__file__).with_name("expected.npz"), **{key: x for task in tasks for key, x in task().items()})
