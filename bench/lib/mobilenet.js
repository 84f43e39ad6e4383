// MobileNetV2 with its batch norms folded in, as a list of convolutions, and its output by plain loops.

/** The expansion, channels, repeats and first stride of each stage. */
const STAGES = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

/**
 * Padding keeps the size over the stride, with the odd pixel at the end. `clamps` is ReLU6, `adds` counts back to
 * the layer whose output is added, and `pools` takes the mean of the image first.
 */
export const LAYERS = [];
const layer = (inputs, outputs, rest) =>
  LAYERS.push({ inputs, outputs, kernel: 1, stride: 1, groups: 1, clamps: true, ...rest });

layer(3, 32, { kernel: 3, stride: 2 });
for (const [expansion, outputs, repeats, firstStride] of STAGES) {
  for (let block = 0; block < repeats; block++) {
    const inputs = LAYERS.at(-1).outputs;
    const wide = inputs * expansion;
    if (expansion > 1) layer(inputs, wide);
    layer(wide, wide, { kernel: 3, stride: block === 0 ? firstStride : 1, groups: wide });
    layer(wide, outputs, { clamps: false, adds: block > 0 ? 3 : undefined });
  }
}
layer(320, 1280);
layer(1280, 1000, { clamps: false, pools: true });

export const paddingOf = ({ kernel, stride }) => [(kernel - stride) >> 1, kernel >> 1];

/** Of each layer's weight and then its bias. */
export const shapes = LAYERS.flatMap(({ inputs, outputs, kernel, groups }) => [
  [outputs, inputs / groups, kernel, kernel],
  [outputs],
]);

/** Ranges that keep the activations near 1 through all the layers. */
export const ranges = LAYERS.flatMap(({ inputs, kernel, groups, clamps }) => {
  const limit = Math.sqrt(((clamps ? 6 : 2) * groups) / inputs) / kernel;
  return [
    [-limit, limit],
    [-0.1, 0.1],
  ];
});

function convolve({ data, side }, weight, bias, settings) {
  const { inputs, outputs, kernel, stride, groups } = settings;
  const [before] = paddingOf(settings);
  const [size, depth] = [side / stride, inputs / groups];
  const out = new Float64Array(outputs * size * size);
  for (let filter = 0, tap = 0; filter < outputs; filter++) {
    out.fill(bias[filter], filter * size * size, (filter + 1) * size * size);
    for (let k = 0; k < depth * kernel * kernel; k++, tap++) {
      const channel = groups > 1 ? filter : Math.floor(k / kernel / kernel);
      const [down, across] = [(Math.floor(k / kernel) % kernel) - before, (k % kernel) - before];
      for (let y = 0; y < size; y++) {
        const row = y * stride + down;
        if (row < 0 || row >= side) continue;
        for (let x = 0; x < size; x++) {
          const column = x * stride + across;
          if (column >= 0 && column < side)
            out[(filter * size + y) * size + x] += weight[tap] * data[(channel * side + row) * side + column];
        }
      }
    }
  }
  return { data: out, side: size };
}

export function referenceLogits([image, ...weights]) {
  const results = [];
  let x = { data: image.data, side: image.shape[2] };
  for (const [i, settings] of LAYERS.entries()) {
    if (settings.pools) {
      const { data, side } = x;
      const meanOf = (_, c) => data.subarray(c * side ** 2, (c + 1) * side ** 2).reduce((a, b) => a + b) / side ** 2;
      x = { data: Float64Array.from({ length: settings.inputs }, meanOf), side: 1 };
    }
    x = convolve(x, weights[2 * i].data, weights[2 * i + 1].data, settings);
    if (settings.clamps) x.data = x.data.map((value) => Math.min(Math.max(value, 0), 6));
    if (settings.adds) x.data = x.data.map((value, at) => value + results[i - settings.adds].data[at]);
    results.push(x);
  }
  return x.data;
}
