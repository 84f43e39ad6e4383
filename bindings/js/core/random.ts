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

/** Runs `body` with the random numbers that follow `state`. The program's own go on as if it had not run. */
export function withRngState<Result>(state: RngState, body: () => Result): Result {
  const present = { ...generator };
  const { undo } = call;
  Object.assign(generator, state);
  try {
    return body();
  } finally {
    Object.assign(generator, present);
    call.undo = undo;
  }
}
