export type { NamedTensors } from "./elements.js";
export { type Gguf, loadGguf } from "./gguf.js";
export type { GgufValue } from "./gguf-header.js";
export type { LoadOptions, Progress } from "./load.js";
export { loadNpy, saveNpy } from "./npy.js";
export { loadNpz, saveNpz } from "./npz.js";
export { loadSafetensors, type Safetensors } from "./safetensors.js";
export { saveSafetensors } from "./safetensors-save.js";
export type { Source } from "./source.js";
