// A relaxed build as an Arm CPU runs it, where the 8-bit dot product takes both operands as signed. As in
// V8's first compiler there, the sum of a pair wraps at 16 bits.
import assert from "node:assert/strict";

const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]);
const simd = (opcode) => [0xfd, ...leb(opcode)];
const get = (local) => [0x20, local];
const words = (...lanes) => [...simd(13), ...lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte))];

const V128 = 0x7b;
const RELAXED_DOT = Buffer.from(simd(0x113));
const [MULTIPLY_LOW, MULTIPLY_HIGH, ADD_PAIRS, ADD] = [0x9c, 0x9d, 0x7e, 0xae].map(simd);
const WRAP = [0x41, 16, ...simd(0xab), 0x41, 16, ...simd(0xac)];
const pairSums = [MULTIPLY_LOW, MULTIPLY_HIGH].flatMap((multiply) => [
  ...get(0),
  ...get(1),
  ...multiply,
  ...ADD_PAIRS,
  ...WRAP,
]);
const BODY = [0, ...pairSums, ...words(0, 2, 4, 6), ...pairSums, ...words(1, 3, 5, 7), ...ADD, ...get(2), ...ADD, 0x0b];

function readLeb(bytes, start) {
  let [value, at] = [0, start];
  do value += (bytes[at] & 127) * 128 ** (at - start);
  while (bytes[at++] > 127);
  return [value, at];
}

/** Appends a function that does the same, and puts a call, which has as many bytes, in place of each dot. */
export function withSignedDot(wasm) {
  assert.ok(wasm.includes(RELAXED_DOT));
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(wasm)).filter(({ kind }) => kind === "function");
  const pieces = [wasm.subarray(0, 8)];
  const counts = {};
  for (let at = 8; at < wasm.length; ) {
    const id = wasm[at];
    const [size, start] = readLeb(wasm, at + 1);
    let content = Buffer.from(wasm.subarray(start, start + size));
    at = start + size;
    const added = {
      1: [0x60, 3, V128, V128, V128, 1, V128],
      3: leb(counts[1] ?? 0),
      10: [...leb(BODY.length), ...BODY],
    }[id];
    if (added) {
      const [count, items] = readLeb(content, 0);
      counts[id] = count;
      const index = imports.length + count;
      while (id === 10 && content.includes(RELAXED_DOT))
        content.set([0x10, (index & 127) | 128, index >> 7], content.indexOf(RELAXED_DOT));
      content = Buffer.concat([Buffer.from(leb(count + 1)), content.subarray(items), Buffer.from(added)]);
    }
    pieces.push(Buffer.from([id, ...leb(content.length)]), content);
  }
  return Buffer.concat(pieces);
}
