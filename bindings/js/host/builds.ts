// The four wasm files, and which of them this engine can run.
import { LINK_ID } from "#link";
import type { WasmSource } from "./compile.js";

export interface Build {
  relaxedSimd: boolean;
  isShared: boolean;
}

// biome-ignore format: (module (func (param v128) (result v128) (i32x4.relaxed_trunc_f32x4_s (local.get 0))))
const RELAXED_SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11];

export const hasRelaxedSimd = (): boolean => WebAssembly.validate(new Uint8Array(RELAXED_SIMD_PROBE));

/** Each URL is spelled out, as bundlers need in order to copy its file. */
function urlOf({ relaxedSimd, isShared }: Build): URL {
  if (relaxedSimd && isShared) return new URL("./smolder-relaxed-threads.wasm", import.meta.url);
  if (relaxedSimd) return new URL("./smolder-relaxed.wasm", import.meta.url);
  if (isShared) return new URL("./smolder-threads.wasm", import.meta.url);
  return new URL("./smolder.wasm", import.meta.url);
}

/** Gives the wasm of a build. */
export let locate: (build: Build) => WasmSource | Promise<WasmSource> = urlOf;

export function setLocator(locator: typeof locate): void {
  locate = locator;
}

/** scripts/lib/wasm.js marks each file with a custom section. */
export function buildOf(module: WebAssembly.Module): Build {
  const [section] = WebAssembly.Module.customSections(module, "smolder");
  if (!section) throw new Error("this is not one of the .wasm files of smolder-tensor");
  const [relaxedSimd, isShared, ...link] = new Uint8Array(section);
  if (`${link}` !== `${LINK_ID}`) throw new Error("this .wasm file is from another version of smolder-tensor");
  return { relaxedSimd: relaxedSimd === 1, isShared: isShared === 1 };
}
