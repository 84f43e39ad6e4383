// The generator's whole state. The core turns it into bits: see src/kernels/elementwise/generate.h.
import { writeList } from "./area.js";
import { call } from "./wasm.js";

/** A seed, and how many random tensors have been drawn with it. */
export interface RngState {
  seed: number;
  draws: number;
}

export const generator: RngState = { seed: Math.floor(Math.random() * 2 ** 53), draws: 0 };

/** As `Stream` in src/ops/elementwise/random.h. A call that is refused gives its draws back. */
export function nextStream(): number {
  const { draws } = generator;
  call.undo ??= () => {
    generator.draws = draws;
  };
  return writeList([generator.seed, generator.draws++]);
}

/** A function that runs `body` with the random numbers that would come next now, and then goes on as before. */
export function replaying(): <Result>(body: () => Result) => Result {
  const past = { ...generator };
  return (body) => {
    const present = { ...generator };
    Object.assign(generator, past);
    try {
      return body();
    } finally {
      Object.assign(generator, present);
    }
  };
}
