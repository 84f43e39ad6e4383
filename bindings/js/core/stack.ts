// A stack overflow inside the core would skip its destructors, and could leave its allocator locked. So a call
// first checks that the stack has room, by entering a wasm function that does nothing but has a large frame:
// see scripts/lib/stack-probe.js.

/** Of nearly 11 KB each. */
const FRAMES = 3;

let probe: (left: number) => void = () => {};

export function setStackProbe(loaded: typeof probe): void {
  probe = loaded;
}

/** Throws the engine's own stack overflow, unless some 32 KB of stack are free. */
export const requireStackRoom = (): void => probe(FRAMES - 1);

/** The same for one frame, which is ample for freeing: that runs from a worklist. */
export const requireRoomToFree = (): void => probe(0);
