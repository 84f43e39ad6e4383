// The four wasm files, and which of them this engine can run.
import { LINK_ID } from "#link";
import type { WasmSource } from "./compile.js";
import { builtin } from "./node.js";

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

/** The file beside this script; or, where a tool has moved the script away from it, the installed package's. */
function findFile(build: Build): WasmSource {
  const url = String(urlOf(build));
  // The dev server of Vite 7 and before.
  if (/^https?:/.test(url)) return url.replace(/\/\.vite\/deps\w*\//, "/smolder-tensor/dist/");
  // A server's bundle, which names a file that is not there, or by its URL on the site.
  const files = builtin("node:fs");
  if (!files || (url.startsWith("file:") && files.existsSync(new URL(url)))) return url;
  const name = `smolder-tensor/smolder${build.relaxedSimd ? "-relaxed" : ""}${build.isShared ? "-threads" : ""}.wasm`;
  try {
    return builtin("node:module")?.createRequire(`${process.cwd()}/`).resolve(name) ?? url;
  } catch {
    return url;
  }
}

/** Gives the wasm of a build. */
export let locate: (build: Build) => WasmSource | Promise<WasmSource> = findFile;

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
