// A short tour that needs no download: `npm start`.
import { features, grad, init, manualSeed, memory, randn, scope, type Tensor, tensor } from "smolder-tensor";

const show = (title: string, value: Tensor) => console.log(`${title}\n${value}\n`);

/** The least time of a call, in ms, over a third of a second. */
function time(compute: () => Tensor): number {
  let least = Infinity;
  for (const end = performance.now() + 300; performance.now() < end; ) {
    const start = performance.now();
    compute().dispose();
    least = Math.min(least, performance.now() - start);
  }
  return least;
}

await init();
const { relaxedSimd, threads } = features();
console.log(
  `smolder-tensor, with ${relaxedSimd ? "relaxed SIMD" : "SIMD"} on ${threads} thread${threads > 1 ? "s" : ""}\n`,
);

// biome-ignore format: a matrix
const a = tensor([[1, 7], [2, 3]]);
show("a", a);
show("a.matmul(a.transpose()).sub(1)", a.matmul(a.transpose()).sub(1));
show("The gradient of a.pow(3).sum()", grad((x: Tensor) => x.pow(3).sum())(a));

const signal = tensor([[1, 5, 2, 2, 8, 3, 0, 4]]);
const { values, indices } = signal.maxPool1dWithIndices(2);
show("signal", signal);
show("signal.maxPool1dWithIndices(2).values", values);
show("signal.maxPool1dWithIndices(2).indices", indices);

console.log("A linear layer of 2048 x 2048 weights");
manualSeed(0);
const weight = randn([2048, 2048]);
const weights = {
  float32: weight,
  int8: weight.quantize({ dim: 0 }),
  int4: weight.quantize({ bits: 4, blockSize: 32 }),
};
const [row, rows] = [randn([1, 2048]), randn([64, 2048])];
const exact = rows.linear(weight);
const round = (value: number) => Number(value.toPrecision(3));
const describe = (w: Tensor) => ({
  MB: round(w.nbytes / 1e6),
  "error, %": round(100 * scope(() => rows.linear(w).sub(exact).norm().div(exact.norm()).item())),
  "1 row, ms": round(time(() => row.linear(w))),
  "64 rows, ms": round(time(() => rows.linear(w))),
});
console.table(Object.fromEntries(Object.entries(weights).map(([name, w]) => [name, describe(w)])));

for (let i = 0; i < 100; i++) weight.mul(i);
console.log(`After 1.7 GB of tensors that nothing freed, the heap is ${Math.round(memory().heapBytes / 1e6)} MB.`);
