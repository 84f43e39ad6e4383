import { builtin } from "./node.js";

/** A wasm file: its URL (in Node also its path), its bytes, or the compiled module. */
export type WasmSource = string | URL | BufferSource | WebAssembly.Module;

export async function compile(source: WasmSource): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  if (typeof source !== "string" && !(source instanceof URL)) return WebAssembly.compile(source);
  const location = String(source);
  const files = builtin("node:fs");
  if (files && !/^(https?|data|blob):/.test(location)) {
    return WebAssembly.compile(files.readFileSync(location.startsWith("file:") ? new URL(location) : location));
  }
  const response = await fetch(location);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Streaming needs the right MIME type, which not every server sends.
  if (response.headers.get("content-type") === "application/wasm") return WebAssembly.compileStreaming(response);
  return WebAssembly.compile(await response.arrayBuffer());
}
