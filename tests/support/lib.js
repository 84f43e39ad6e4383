// The built package, loaded. SMOLDER_TEST_THREADS and SMOLDER_TEST_WASM pick the build under test.
import { init } from "smolder-tensor";

const { SMOLDER_TEST_THREADS: threads, SMOLDER_TEST_WASM: wasm } = process.env;
await init({ threads: threads ? Number(threads) : undefined, wasm });

export * from "smolder-tensor";
