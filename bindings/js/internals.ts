// An entry of the checked build alone, through which tests/faults reaches inside the package.
export { fitStepsTo } from "./core/residency.js";
export { allocatedBytes, core } from "./core/wasm.js";
