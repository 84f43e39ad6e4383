// In a scope, the ops after a product or a convolution run on its blocks. Every method must hand over each element
// once, and only when it is final.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, sample } from "../../support/check.js";
import { scope } from "../../support/lib.js";
import { channelsLast } from "../../support/spatial.js";

const image = (...shape) => channelsLast(sample(shape, 1));
const weight = (...shape) => sample(shape, 2);
const conv = (x, w, settings) => () => x[`conv${x.rank - 2}d`](w, { ...settings, bias: sample([w.shape[0]], 3) });
const product = (a, b) => () => a.matmul(b);

const METHODS = {
  direct: () => conv(image(2, 18, 40, 41), weight(70, 18, 2, 2), { stride: 2, padding: 1 }),
  grouped: () => conv(image(1, 18, 30, 30), weight(27, 6, 3, 3), { groups: 3 }),
  pointwise: () => conv(image(1, 500, 9, 9), weight(140, 500, 1, 1)),
  depthwise: () => conv(image(2, 22, 9, 301), weight(22, 1, 3, 5), { groups: 22, padding: 2 }),
  "thin depthwise": () => conv(image(2, 5, 40, 31).sliceAssign(NaN, 0, 4, 7, 7), weight(5, 1, 3, 3), { groups: 5 }),
  planes: () => conv(sample([1, 3, 70, 70], 1), weight(2, 3, 3, 3)),
  winograd: () => conv(image(1, 16, 25, 25).sliceAssign(1e6, 0, 0, 9, 9), weight(20, 16, 3, 3)),
  fft: () => conv(sample([1, 1, 9000], 1), weight(1, 1, 501)),
  "integer convolution": () => conv(image(1, 18, 30, 30), weight(26, 9, 1, 1).quantize({ dim: 0 }), { groups: 2 }),
  transposed: () => () => image(1, 16, 200).convTranspose1d(weight(16, 12, 8), { stride: 4, padding: 2 }),
  panels: () => product(sample([70, 500], 1), weight(500, 300)),
  "ragged panels": () => product(sample([703, 20], 1).sliceAssign(NaN, 5, 5), weight(20, 19)),
  dots: () => product(sample([41, 200], 1), weight(300, 200).transpose()),
  "converted dots": () => product(sample([8, 32], 1), weight(1100, 32).cast("float16").transpose()),
  streaming: () => product(sample([8, 20], 1), weight(20, 1100)),
  tiny: () => product(sample([3, 900, 3, 3], 1), weight(900, 3, 3)),
  "integer product": () => product(sample([70, 64], 1), weight(64, 300).quantize({ dim: 1 })),
};

for (const [name, prepare] of Object.entries(METHODS)) {
  test(`the ops after it run once on each element: ${name}`, () => {
    const run = prepare();
    const plain = run();
    const residual = sample(plain.shape, 4);
    const chain = (y) => y.mul(3).add(residual).relu();
    assertClose(
      scope(() => chain(run())),
      chain(plain),
    );
  });

  // Some kernels clamp in their registers.
  test(`a clamp after it has the same bits: ${name}`, () => {
    const run = prepare();
    const plain = run();
    const limits = sample(plain.shape, 5);
    for (const chain of [
      (y) => y.relu(),
      (y) => y.clamp(-0.5, 1),
      (y) => y.clamp(1, -1),
      (y) => y.clamp(NaN, 1),
      (y) => y.clamp(limits, 1),
      (y) => limits.clamp(y, 1),
    ]) {
      assert.deepEqual(scope(() => chain(run())).data(), chain(plain).data());
    }
    const [kept, clamped] = scope(() => ((y) => [y, y.relu()])(run()));
    assert.deepEqual([kept.data(), clamped.data()], [plain.data(), plain.relu().data()]);
  });
}
