// Modules that scripts/lib/bundle.js supplies.

declare module "#link" {
  /** The least memory that the wasm files ask for. */
  export const INITIAL_PAGES: number;
}

/** The JavaScript that Emscripten writes. */
declare module "#glue" {
  export default function createModule(settings: {
    wasmMemory: WebAssembly.Memory;
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
    reclaim(): void;
  }): Promise<unknown>;
}
