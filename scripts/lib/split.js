// Splits a linked module in two: the core, and the extension that only smolder-tensor/onnx loads. The extension
// imports the core's memory, table and functions, and fills in its own table entries and data when it starts.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bodiesOf, encodeBody, withBodies } from "./code.js";
import { normalize } from "./normalize.js";
import { padCalls } from "./pad-calls.js";
import { namedInOrder } from "./reorder.js";
import { output, run } from "./run.js";
import { Cursor, DATA_SECTION, sized, unsigned } from "./wasm.js";

const FEATURES = ["simd", "relaxed-simd", "threads", "bulk-memory", "exception-handling", "reference-types"]
  .concat("mutable-globals", "sign-ext", "nontrapping-float-to-int", "multivalue")
  .map((feature) => `--enable-${feature}`);

/**
 * The functions that the core cannot reach, once the table's entries for graphs and ONNX are left out.
 * @param {string} text The disassembly.
 * @param {string[]} names Of the functions that are not imported, in order.
 */
function extensionFunctions(text, names) {
  const [head, ...bodies] = text.split(/^ \(func /m);
  const numbersIn = (/** @type {string} */ part, /** @type {RegExp} */ pattern) =>
    [...part.matchAll(pattern)].map(([, index]) => Number(index));
  const callees = bodies.map((body) => numbersIn(body, /call \$(\d+)/g));
  const isOwn = (/** @type {number} */ index) => /smolder::(graph|onnx)::/.test(names[index]);
  const inTable = numbersIn(/^ \(elem \S+(.*)/m.exec(head)?.[1] ?? "", /\$(\d+)/g);
  const reached = new Set([
    ...numbersIn(head, /\((?:start|func) \$(\d+)/g),
    ...inTable.filter((index) => !isOwn(index)),
  ]);
  for (const index of reached) for (const callee of callees[index]) reached.add(callee);
  return bodies.map((_, index) => index).filter((index) => !reached.has(index));
}

/**
 * The ranges of memory that hold some of the linker's input sections.
 * @param {string} map
 * @param {RegExp} pattern Matches `OBJECT:(SECTION)`.
 */
function dataRanges(map, pattern) {
  const entry = /^ *([\da-f]+) +[\da-f]+ +([\da-f]+) +(\S+:\((?!\.bss).*\))$/gm;
  /** @type {[start: number, end: number][]} */
  const ranges = [];
  for (const [, address, size, section] of map.matchAll(entry)) {
    if (!pattern.test(section)) continue;
    const start = Number.parseInt(address, 16);
    const end = start + Number.parseInt(size, 16);
    const last = ranges.at(-1);
    if (last?.[1] === start) last[1] = end;
    else ranges.push([start, end]);
  }
  return ranges;
}

/**
 * Clears those ranges in the core's data, where zeros compress to nothing, and gives a data section that has them.
 * @param {Uint8Array} core
 * @param {string} text
 * @param {[number, number][]} ranges
 */
function moveData(core, text, ranges) {
  // With shared memory, segments are passive, and the start function says where each goes.
  const places = [...text.matchAll(/memory\.init \$(\d+)\s+\(i32\.const (\d+)\)/g)];
  const addresses = new Map(places.map(([, segment, address]) => [Number(segment), Number(address)]));
  const cursor = new Cursor(core).seek(DATA_SECTION);
  const moved = [];
  for (let segment = 0, count = cursor.number(); segment < count; segment++) {
    cursor.number();
    const bytes = cursor.sized();
    const address = addresses.get(segment) ?? Number.NaN;
    for (const [start, end] of ranges) {
      const first = Math.max(start, address);
      if (!(first < Math.min(end, address + bytes.length))) continue;
      const part = bytes.subarray(first - address, end - address);
      // An active segment of memory 0, at `i32.const first`. Four bytes keep that positive.
      const offset = [0, 7, 14].map((shift) => (first >> shift) | 0x80);
      moved.push(Buffer.concat([Buffer.from([0, 0x41, ...offset, first >> 21, 0x0b]), sized(part)]));
      part.fill(0);
    }
  }
  return Buffer.concat([Buffer.from([DATA_SECTION]), sized(Buffer.concat([unsigned(moved.length), ...moved]))]);
}

/**
 * @param {string} folder Holds a release link, with its map and its symbols.
 * @param {NodeJS.ProcessEnv} env The toolchain's.
 */
export function split(folder, env) {
  const tools = join(output("em-config", ["BINARYEN_ROOT"], { env })?.trim() ?? "", "bin");
  const path = (/** @type {string} */ name) => join(folder, name);
  const read = (/** @type {string} */ name) => readFileSync(path(name), "utf8");
  run(join(tools, "wasm-dis"), [path("smolder.wasm"), "-o", path("smolder.wat")]);
  const text = read("smolder.wat");
  const imported = text.match(/^ \(import .*\(func /gm)?.length ?? 0;
  const names = read("smolder.js.symbols").split("\n").slice(imported);
  writeFileSync(path("extension.txt"), extensionFunctions(text, names).join("\n"));
  const outputs = ["-o1", path("core.wasm"), "-o2", path("extension.wasm")];
  const choice = ["--split-funcs", `@${path("extension.txt")}`, "--no-placeholders", "--import-namespace", "core"];
  run(join(tools, "wasm-split"), [path("smolder.wasm"), ...outputs, ...choice, ...FEATURES]);
  const [core, extension] = [path("core.wasm"), path("extension.wasm")].map((file) => {
    const optimize = (/** @type {string[]} */ ...passes) =>
      // The shrink level removes the locals that Binaryen adds whenever it reads a module.
      run(join(tools, "wasm-opt"), [file, "-o", file, ...passes, "--shrink-level=2", ...FEATURES]);
    optimize("--duplicate-function-elimination", "--reorder-functions");
    const unordered = readFileSync(file);
    writeFileSync(file, namedInOrder(unordered, bodiesOf(unordered).map(normalize).map(encodeBody)));
    optimize("--reorder-functions-by-name");
    const ordered = readFileSync(file);
    return withBodies(ordered, bodiesOf(ordered).map(normalize).map(padCalls));
  });
  const map = read("smolder.map");
  // The signatures of bindings/embind/describe.h are read by the build alone, from the whole link.
  moveData(core, text, dataRanges(map, /7smolder7binding10kSignature/));
  const ownData = /onnx\.dir.*:\((onnx_operators|.*(\.\.L|7smolder(5graph|4onnx)))/;
  const data = moveData(core, text, dataRanges(map, ownData));
  return { core, extension: Buffer.concat([extension, data]) };
}
