// The package, with its wasm inside its JavaScript: for bundlers that do not copy the files that a module names.
import { setLocator } from "./host/builds.js";
import { unpack } from "./host/embedded.js";

export * from "./index.js";

setLocator(async ({ relaxedSimd, isShared }) =>
  unpack(await (relaxedSimd ? import("#relaxed-wasm") : import("#baseline-wasm")), isShared),
);
