import { init, manualSeed, ones, rand, randn, scope, type Tensor, zeros } from "smolder-tensor";
import { measure } from "../../../../bench/lib/measure.js";
import { heatMap } from "../../lib/heat.js";

await init();

const SHAPE = [2048, 2048];
const BINS = 61;
const BUDGET_MS = 150;

const SOURCES = {
  normal: () => randn(SHAPE),
  outliers: () => randn(SHAPE).mul(rand(SHAPE).lt(0.002).mul(11).add(1)),
  positive: () => randn(SHAPE).abs(),
};

export type Source = keyof typeof SOURCES;
export type Scheme = { bits: 8 | 4; mode: "symmetric" | "affine"; dim?: number; blockSize?: number };

let drawn: Source | undefined;
let weights: Tensor | undefined;
let packed: Tensor | undefined;

function histogramOf(errors: Tensor, reach: number) {
  const bins = errors
    .flatten()
    .div(reach)
    .add(1)
    .mul(BINS / 2)
    .cast("int32")
    .clamp(0, BINS - 1);
  const counts = zeros([BINS]).indexAdd(0, bins, ones(bins.shape)).toArray<number[]>();
  return counts.map((count, bin) => ({ x: reach * ((2 * bin + 1) / BINS - 1), y: (100 * count) / bins.size }));
}

export function quantize(source: Source, scheme: Scheme) {
  if (!weights || source !== drawn) {
    weights?.dispose();
    manualSeed(0);
    [weights, drawn] = [scope(SOURCES[source]), source];
  }
  packed?.dispose();
  packed = weights.quantize(scheme);
  const [exact, rounded] = [weights, packed];
  return scope(() => {
    const restored = rounded.dequantize();
    const errors = restored.sub(exact);
    const largestError = errors.abs().max().item();
    const corner = (x: Tensor) => heatMap(x.slice([0, 24], [0, 48]), 3);
    return {
      bytes: rounded.nbytes,
      floatBytes: exact.nbytes,
      bitsPerWeight: (8 * rounded.nbytes) / exact.size,
      relativeError: errors.norm().item() / exact.norm().item(),
      largestError,
      histogram: histogramOf(errors, largestError),
      corners: { exact: corner(exact), restored: corner(restored), errors: corner(errors) },
    };
  });
}

/** The time of a linear layer on so many rows, in ms, with the weights of the last `quantize`. */
export async function time(rows: number, isQuantized: boolean): Promise<number> {
  const x = randn([rows, SHAPE[1]]);
  const ms = await measure(() => x.linear((isQuantized ? packed : weights) as Tensor).dispose(), BUDGET_MS);
  x.dispose();
  return ms;
}
