// The built package, loaded. SMOLDER_TEST_THREADS and SMOLDER_TEST_WASM pick the build under test,
// and SMOLDER_TEST_MAX_MEMORY caps its heap.
import { init } from "smolder-tensor";

const { SMOLDER_TEST_THREADS: threads, SMOLDER_TEST_WASM: wasm, SMOLDER_TEST_MAX_MEMORY: bytes } = process.env;
await init({ threads: threads ? Number(threads) : undefined, wasm, maxMemory: bytes ? Number(bytes) : undefined });

export * from "smolder-tensor";
