// What every host runs: a product that is large enough for threads, in float and int8, and a gradient.
const SIZE = 160;

export async function compute({ features, grad, init, scope, tensor }, settings) {
  await init(settings);
  const values = Float32Array.from({ length: SIZE * SIZE }, (_, i) => (i % 7) - 2);
  return scope(() => {
    const x = tensor(values, { shape: [SIZE, SIZE] });
    const product = x.matmul(x).data();
    const rounded = x.matmul(x.quantize()).data();
    let [wrong, worst] = [0, 0];
    for (let i = 0; i < product.length; i++) {
      let want = 0;
      for (let k = 0; k < SIZE; k++) want += values[i - (i % SIZE) + k] * values[k * SIZE + (i % SIZE)];
      if (product[i] !== want) wrong++;
      worst = Math.max(worst, Math.abs(rounded[i] - want) / SIZE);
    }
    const slope = grad((t) => t.mul(t).sum())(tensor([1, 2])).toArray();
    return { isRight: wrong === 0 && worst < 0.1 && `${slope}` === "2,4", threads: features().threads };
  });
}

/** Leaves the outcome where the test looks for it. */
export async function report(promise) {
  globalThis.outcome = await promise.catch((error) => ({ error: String(error) }));
}
