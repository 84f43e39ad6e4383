// The fixtures that generate.py wrote, and files made up on the spot.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadGguf, loadNpy, loadNpz, loadSafetensors } from "smolder-tensor/io";
import { FormatError, memory } from "../support/lib.js";

export const fixturePath = (name) =>
  fileURLToPath(new URL(`fixtures/${encodeURI(name).replace("#", "%23")}`, import.meta.url));
export const fixture = (name) => new Uint8Array(readFileSync(fixturePath(name)));
export const expected = () => JSON.parse(readFileSync(new URL("expected.json", import.meta.url), "utf8"));

export const digest = (bytes) => createHash("sha256").update(bytes).digest("hex").slice(0, 16);

/** By extension. Each gives tensors by name. */
export const LOADERS = {
  npy: async (...args) => ({ "": await loadNpy(...args) }),
  npz: loadNpz,
  gguf: async (...args) => (await loadGguf(...args)).tensors,
  safetensors: async (...args) => (await loadSafetensors(...args)).tensors,
};

export const loaderOf = (name) => LOADERS[name.split(".").at(-1).replace("json", "safetensors")];

/** A NaN's sign and payload mean nothing. */
function withPlainNans(values) {
  const bits = new Uint32Array(values.buffer);
  return bits.map((word, i) => (Number.isNaN(values[i]) ? 0x7fc00000 : word));
}

/** As `summary` in generate.py. It frees the tensors. */
export function summaries(tensors) {
  const summary = (t) => {
    let values = t.quantization ? t.data().map((value) => value + 0) : t.data();
    if (t.dtype === "bfloat16") values = withPlainNans(values);
    const text = `${t.quantization ? "quantized" : t.dtype} [${t.shape.join(", ")}] ${digest(values)}`;
    t.dispose();
    return text;
  };
  return Object.fromEntries(Object.entries(tensors).map(([name, t]) => [name, summary(t)]));
}

/** A response of unknown length that arrives `step` bytes at a time. */
export function trickle(bytes, step) {
  let offset = 0;
  const pull = (controller) => {
    if (offset >= bytes.length) return controller.close();
    controller.enqueue(bytes.slice(offset, offset + step));
    offset += step;
  };
  return new Response(new ReadableStream({ pull }));
}

export function safetensorsOf(header, data = []) {
  const text = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(text.length)).buffer), text, Buffer.from(data)]);
}

export function npyOf(header, data = []) {
  const start = Buffer.from(
    `\x93NUMPY\x01\0${String.fromCharCode(header.length % 256, header.length >> 8)}${header}`,
    "latin1",
  );
  return Buffer.concat([start, Buffer.from(data)]);
}

/** Fields are bigints for 64 bits, numbers for 32, and strings. */
export function ggufOf(...fields) {
  const encode = (field) => {
    if (typeof field === "string") return Buffer.concat([encode(BigInt(Buffer.byteLength(field))), Buffer.from(field)]);
    return Buffer.from((typeof field === "bigint" ? BigUint64Array : Uint32Array).of(field).buffer);
  };
  return Buffer.concat([Buffer.from("GGUF"), ...fields.map(encode)]);
}

/** The load fails with a FormatError whose message matches, and leaves nothing in the heap. */
export async function assertRefused(loading, message) {
  const before = memory();
  await assert.rejects(loading, (error) => {
    assert.ok(error instanceof FormatError, error.stack);
    assert.match(error.message, /^load[A-Z]\w+: (?!.*\bload\w+: )/);
    assert.match(error.message, message);
    return true;
  });
  assert.ok(memory().tensors <= before.tensors && memory().bytes <= before.bytes);
}
