// Generates the module "#boundary" from what the linked core says of itself: see bindings/embind/describe.h.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { initialPagesOf } from "./wasm.js";

/** The letters of a signature, as the kinds of bindings/js/core/wire.ts: of a parameter, then of a result. */
const KINDS = {
  t: ['"tensor"', '"tensor"'],
  T: ['"tensors"', '"tensors status"'],
  l: ['"list"'],
  i: ['"int"', '"number status"'],
  r: ['"int" | "real"', '"number status"'],
  v: ["never", '"status"'],
};

/**
 * Starts the module, and gives each description that it makes.
 * @param {string} glue
 * @param {Buffer<ArrayBuffer>} linked
 * @param {boolean} shared Whether it asks for shared memory.
 */
async function descriptionsOf(glue, linked, shared) {
  const wasmMemory = new WebAssembly.Memory({ initial: initialPagesOf(linked), maximum: 65536, shared });
  const textAt = (/** @type {number} */ start) => {
    const heap = Buffer.from(wasmMemory.buffer);
    return start === 0 ? "" : heap.toString("utf8", start, heap.indexOf(0, start));
  };
  /** @type {{ name: string, text: string, value: number }[]} */
  const descriptions = [];
  const { default: createModule } = await import(`data:text/javascript,${encodeURIComponent(glue)}`);
  await createModule({
    wasmMemory,
    /** @type {(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void) => void} */
    instantiateWasm: (imports, receive) => receive(new WebAssembly.Instance(new WebAssembly.Module(linked), imports)),
    /** @type {(name: number, text: number, value: number) => number} Not 0, which would end the descriptions. */
    describe: (name, text, value) => descriptions.push({ name: textAt(name), text: textAt(text), value }),
  });
  return descriptions;
}

/** The type of a word of a signature. @param {string} word @param {boolean} isResult */
const typeOf = (word, isResult) =>
  `Wire<${KINDS[/** @type {keyof typeof KINDS} */ (word)]?.[Number(isResult)] ?? `"${word.split("=")[0]}"`}>`;

/** One that can fail starts with "?". Others are over plain numbers. @param {string} name @param {string} text */
function declareFunction(name, text) {
  const [result, ...params] = text.slice(1).split(" ");
  const canFail = text[0] === "?";
  const list = params.map((word, index) => `wire${index}: ${canFail ? typeOf(word, false) : "number"}`);
  return `${name}(${list.join(", ")}): ${canFail ? typeOf(result, true) : result === "v" ? "void" : "number"};`;
}

/**
 * Writes its declarations to the package's types, and gives its source.
 * @param {string} dist
 * @param {Parameters<typeof descriptionsOf>} build
 */
export async function generateBoundary(dist, ...build) {
  const descriptions = await descriptionsOf(...build);
  const constants = descriptions.filter(({ text }) => !text);
  const functions = descriptions.filter(({ name, text }) => name && text);
  const enums = [...new Set(descriptions.flatMap(({ text }) => text.match(/\w+=[\w|]+/g) ?? []))].map((word) => {
    const [name, ...enumerators] = word.split(/[=|]/);
    return { name, enumerators };
  });
  const declarations = [
    "export type Wire<Kind> = number & { readonly wire?: Kind };",
    ...constants.map(({ name, value }) => `export const ${name}: ${value};`),
    ...enums.map(
      ({ name, enumerators }) => `export const ${name}: Record<"${enumerators.join('" | "')}", Wire<"${name}">>;`,
    ),
    "export interface Bound {",
    ...functions.map(({ name, text }) => `  ${declareFunction(name, text)}`),
    "}",
  ];
  mkdirSync(join(dist, "types"));
  writeFileSync(join(dist, "types", "boundary.d.ts"), declarations.join("\n"));
  return [
    ...constants.map(({ name, value }) => `export const ${name} = ${value};`),
    ...enums.map(
      ({ name, enumerators }) => `export const ${name} = { ${enumerators.map((key, code) => `${key}: ${code}`)} };`,
    ),
  ].join("\n");
}
