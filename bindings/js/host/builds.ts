// The four wasm files, and which of them this engine can run.

export interface Build {
  relaxedSimd: boolean;
  isShared: boolean;
}

// biome-ignore format: (module (func (param v128) (result v128) (i32x4.relaxed_trunc_f32x4_s (local.get 0))))
const RELAXED_SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11];

export const hasRelaxedSimd = (): boolean => WebAssembly.validate(new Uint8Array(RELAXED_SIMD_PROBE));

/** Each URL is spelled out, as bundlers need in order to copy its file. */
export function urlOf({ relaxedSimd, isShared }: Build): URL {
  if (relaxedSimd && isShared) return new URL("./smolder-relaxed-threads.wasm", import.meta.url);
  if (relaxedSimd) return new URL("./smolder-relaxed.wasm", import.meta.url);
  if (isShared) return new URL("./smolder-threads.wasm", import.meta.url);
  return new URL("./smolder.wasm", import.meta.url);
}

/** scripts/lib/wasm.js marks each file with custom sections. */
export function buildOf(module: WebAssembly.Module): Build {
  const has = (name: string) => WebAssembly.Module.customSections(module, `smolder.${name}`).length > 0;
  if (!has("core")) throw new Error("this is not one of the .wasm files of smolder-tensor");
  return { relaxedSimd: has("relaxed"), isShared: has("threads") };
}
