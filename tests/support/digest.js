// Work that is large enough for threads, boiled down to numbers that any change of one bit alters.

function hashOf(tensor) {
  let hash = 0;
  for (const word of new Uint32Array(tensor.data().buffer)) hash = Math.imul(hash ^ word, 0x01000193) >>> 0;
  return hash;
}

export const digest = ({ manualSeed, randn, scope }) =>
  scope(() => {
    manualSeed(1);
    const [a, b] = [randn([301, 512]), randn([512, 333])];
    const image = randn([2, 24, 45, 47]);
    const heads = randn([1, 4, 150, 32]);
    const results = {
      random: a,
      matmul: a.matmul(b),
      row: a.narrow(0, 0, 1).matmul(b),
      int8: a.matmul(b.quantize({ dim: 1 })),
      int4: a.matmul(b.quantize({ bits: 4, dim: 0, blockSize: 32 })),
      conv: image.conv2d(randn([40, 24, 3, 3]), { padding: 1 }),
      pool: image.maxPool2d(3, { stride: 1 }),
      attention: heads.attention(heads, heads, { causal: true }),
      gelu: a.gelu(),
      softmax: a.softmax(),
      sum: a.sum(),
      columns: a.sum(0),
      sort: a.sort().values,
    };
    return Object.fromEntries(Object.entries(results).map(([name, tensor]) => [name, hashOf(tensor)]));
  });
