// A stack overflow inside the core would skip its destructors, and could leave its allocator locked. So a call
// first checks that the stack has room, by entering a wasm function that does nothing but has a large frame:
// see scripts/lib/stack-probe.js.

/** Of 8 KB each. */
const FRAMES = 4;

let probe: (left: number) => void = () => {};

export function setStackProbe(loaded: typeof probe): void {
  probe = loaded;
}

/** Throws the engine's own stack overflow, unless some 32 KB of stack are free. */
export const requireStackRoom = (): void => probe(FRAMES - 1);
