// The build points this name at the JavaScript that Emscripten writes.
declare module "#glue" {
  export default function createModule(settings: {
    wasmMemory: WebAssembly.Memory;
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
    reclaim(): void;
  }): Promise<unknown>;
}
