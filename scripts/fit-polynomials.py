"""Prints the coefficients of the float32 functions in src/simd. Needs NumPy.

Each is a minimax fit by Lawson's reweighted least squares. The coefficients are rounded to float32 one at a
time, lowest first, and the rest are fitted again, so that later ones make up for the rounding of earlier ones.
"""

import math

import numpy as np

erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def nodes(low, high):
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)


def minimax(columns, target, weight):
    """The float32 mix of `columns` that is nearest to `target`, in the largest weighted error."""
    coefficients = []
    for first, column in enumerate(columns):
        matrix = np.stack(columns[first:], 1) * weight[:, None]
        matrix_scale = abs(matrix).max(0)
        share = np.ones_like(target)
        for _ in range(100):
            root = np.sqrt(share)
            mix = np.linalg.lstsq(matrix / matrix_scale * root[:, None], target * weight * root)[0] / matrix_scale
            share *= abs(matrix @ mix - target * weight) + 1e-30
            share /= share.sum()
        coefficients.append(np.float32(mix[0]))
        target = target - float(coefficients[-1]) * column
    return coefficients, abs(target * weight).max()


def show(name, coefficients, error):
    print(f"{name} (error {error * 2**24:.2g} * 2^-24):", ", ".join(f"{c!s}F" for c in coefficients))


def series(name, value, start, factor, variable, count):
    """value = start + factor * polynomial(variable), in relative error."""
    show(name, *minimax([factor * variable**k for k in range(count)], value - start, 1 / abs(value)))


def odd(name, function, high, count):
    x = nodes(0, high)
    series(name, function(x), x, x**3, x**2, count)


def tanh():
    """x P(x^2) / Q(x^2), made linear as x P - tanh Q, and weighted by the last round's Q."""
    x = nodes(0, 9)
    y, q = np.tanh(x), np.ones_like(x)
    powers = [x ** (2 * k) for k in range(1, 5)]
    for _ in range(6):
        mix, error = minimax([term for p in powers for term in (x * p, -y * p)], y - x, 1 / abs(y * q))
        q = 1 + sum(float(c) * p for c, p in zip(mix[1::2], powers))
    show("tanh, above", mix[0::2], error)
    show("tanh, below", mix[1::2], error)


def normal_tail():
    """erfc(x / sqrt 2) / 2 = (1 + x P(x))^-32 / 2, in the absolute error of both that and x times it."""
    x = nodes(0, 5.6)
    tail = erfc(x / math.sqrt(2)) / 2
    root = (2 * tail) ** (-1 / 32)
    show("beginNormalTail", *minimax([x**k for k in range(1, 6)], root - 1, 32 * tail / root * np.maximum(x, 1)))


def complement():
    """erfc(x) = t P(t - 0.625) exp(-x^2), where t = 3 / (3 + x)."""
    t = nodes(3 / 13.1, 1)
    x = 3 / t - 3
    series("erfc", erfc(x) * np.exp(x * x), 0, t, t - 0.625, 10)


def inverse_erf():
    """erfinv(x) = x sqrt(w) P(14 / w - 1.25), where w = 6 - ln(1 - x^2). It covers all of float64."""
    y = nodes(0, 5.9)
    w = 6 - np.log(erfc(y) * (1 + erf(y)))
    series("erfinv", y, 0, erf(y) * np.sqrt(w), 14 / w - 1.25, 15)


def main():
    r = nodes(-0.3467, 0.3467)
    series("expm1NearZero", np.exp(r), 1 + r, r**2, r, 5)
    series("quickExpNearZero", np.exp(r), 1, r, r, 5)
    odd("log1pOfFraction", np.arctanh, 1 / 3, 4)
    odd("logOfMantissa, halved", np.arctanh, 0.1716, 3)
    odd("beginPow", np.arctanh, 0.1716, 4)
    odd("sin", np.sin, np.pi / 2, 4)
    odd("tan", np.tan, np.pi / 4, 6)
    odd("asin", np.arcsin, 0.5, 5)
    odd("atan", np.arctan, 1, 8)
    odd("sinh", np.sinh, 1, 3)
    x = nodes(0, 1)
    series("erf, near", erf(x), x, x, x**2, 7)
    x = nodes(1, 4)
    show("erf, far", *minimax([x**k for k in range(7)], np.log(erfc(x)), erfc(x)))
    tanh()
    normal_tail()
    complement()
    inverse_erf()


if __name__ == "__main__":
    main()
