// The inputs of a workload, the same on every run.

export const numel = (shape) => shape.reduce((a, b) => a * b, 1);

/** Uniform floats in [lo, hi) from a 32-bit xorshift generator. */
export function uniform(count, seed, [lo, hi] = [-1, 1]) {
  const out = new Float32Array(count);
  let s = Math.imul(seed + 1, 0x9e3779b1);
  for (let i = 0; i < count; i++) {
    s ^= s << 13;
    s ^= s >>> 17;
    s ^= s << 5;
    out[i] = lo + (hi - lo) * ((s >>> 8) / 2 ** 24);
  }
  return out;
}

/**
 * The inputs of a workload, as [{shape, data: Float32Array}]. A quantized [K, N] weight also has
 * `codes` (Int8Array, [K, N]), `block` and `scales` ([N, K / block]); its `data` is the dequantized value.
 */
export function makeInputs(w) {
  const inputs = w.shapes.map((shape, i) => ({ shape, data: uniform(numel(shape), i, w.ranges[i] ?? undefined) }));
  if (w.op === "matmulInt8") inputs[1] = quantize(inputs[1], 127, w.shapes[1][0]);
  if (w.op === "matmulQ4") inputs[1] = quantize(inputs[1], 7, w.attrs.block);
  if (w.group === "train") {
    const [rows, classes] = w.shapes[1];
    inputs[1].data.fill(0);
    for (let r = 0; r < rows; r++) inputs[1].data[r * classes + (r % classes)] = 1;
  }
  return inputs;
}

function quantize({ shape, data }, limit, block) {
  const [k, n] = shape;
  const blocks = k / block;
  const scales = uniform(n * blocks, 99, [0.5 / limit, 1 / limit]);
  const codes = Int8Array.from(data, (v) => Math.round(v * limit));
  // Each block reaches the limit, so quantising `data` again gives these codes back.
  for (let first = 0; first < k; first += block) codes.fill(limit, first * n, (first + 1) * n);
  const scaleAt = (i) => scales[(i % n) * blocks + Math.floor(i / n / block)];
  return { shape, codes, scales, block, data: data.map((_, i) => codes[i] * scaleAt(i)) };
}

/** Maps a flat index of the permuted tensor to the flat index of its source element. */
export function permutedIndex(shape, perm) {
  const strides = shape.map((_, a) => numel(shape.slice(a + 1)));
  return (i) => {
    let source = 0;
    for (let a = perm.length - 1; a >= 0; a--) {
      source += (i % shape[perm[a]]) * strides[perm[a]];
      i = Math.floor(i / shape[perm[a]]);
    }
    return source;
  };
}

/** Re-lays-out a host tensor. For use outside timed regions. */
export function permuted({ shape, data }, perm) {
  const source = permutedIndex(shape, perm);
  return { shape: perm.map((a) => shape[a]), data: data.map((_, i) => data[source(i)]) };
}
