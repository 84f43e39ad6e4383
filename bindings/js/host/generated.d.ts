// Modules that scripts/lib/bundle.js supplies.

declare module "#link" {
  /** The least memory that the wasm files ask for. */
  export const INITIAL_PAGES: number;
  /** Bytes that the wasm files of this build carry, and no others. */
  export const LINK_ID: number[];
}

/** "#baseline-wasm" and "#relaxed-wasm" hold the core; with "onnx-" in front, its extension, or in a draft nothing. */
declare module "#*-wasm" {
  /** The file without threads, gzipped. */
  export const base64: string;
  /** Where the file with threads differs from it. */
  export const sharing: [position: number, value: number][];
}

declare module "#ort-worker" {
  /** ort/worker.ts, with all that it imports. */
  export const script: string;
}

/** The JavaScript that Emscripten writes. */
declare module "#glue" {
  export default function createModule(settings: {
    wasmMemory: WebAssembly.Memory;
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
    reclaim(): void;
  }): Promise<unknown>;
}
