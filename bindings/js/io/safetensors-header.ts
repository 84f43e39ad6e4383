// The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor in the data.
import { Float8 } from "#boundary";
import { isPlainObject } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { bytesOf, checkShape, type Float8Format, isCount, type Stored, tensorNamed } from "./elements.js";
import { type Reader, viewOf } from "./reader.js";
import { checkHeaderSize, checkTensorCount, HEAD_BYTES, malformed, messageOf, quote, wrongFormat } from "./refusal.js";

export const METADATA_KEY = "__metadata__";

export const DTYPE_NAMES: Record<PlainDType, string> = {
  bool: "BOOL",
  uint8: "U8",
  int8: "I8",
  uint16: "U16",
  int16: "I16",
  uint32: "U32",
  int32: "I32",
  uint64: "U64",
  int64: "I64",
  float16: "F16",
  bfloat16: "BF16",
  float32: "F32",
  float64: "F64",
};

const FLOAT8_FORMATS = new Map<unknown, Float8Format>([
  ["F8_E4M3", Float8.E4m3Fn],
  ["F8_E4M3FNUZ", Float8.E4m3FnUz],
  ["F8_E5M2", Float8.E5m2],
  ["F8_E5M2FNUZ", Float8.E5m2FnUz],
  ["F8_E8M0", Float8.E8m0],
]);

export interface Entry extends Stored {
  name: string;
  start: number;
  end: number;
}

export interface Header {
  /** In the order of their data, which has no gaps. */
  entries: Entry[];
  metadata: Record<string, string>;
}

export function parseJsonObject(text: Uint8Array | string, what: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(typeof text === "string" ? text : new TextDecoder("utf-8", { fatal: true }).decode(text));
  } catch (error) {
    malformed(`${what} is not valid JSON: ${messageOf(error)}`);
  }
  return isPlainObject(value) ? value : malformed(`${what} is not a JSON object`);
}

export const isStringRecord = (value: unknown): value is Record<string, string> =>
  isPlainObject(value) && Object.values(value).every((item) => typeof item === "string");

/** Of each of our conventions for what the format lacks. */
const VERSION = 1;

/** The metadata that says something of some tensors under `key`; none if there are none. */
export const describe = (key: string, tensors: Map<string, unknown>): Record<string, string> =>
  tensors.size > 0 ? { [key]: JSON.stringify({ version: VERSION, tensors: Object.fromEntries(tensors) }) } : {};

/** What `describe` was given, by name. */
export function parseDescription(key: string, text: string | undefined): Record<string, unknown> {
  if (text === undefined) return {};
  const { version, tensors } = parseJsonObject(text, key);
  if (version !== VERSION) malformed(`${key} is of version ${quote(version)}, and only ${VERSION} is supported`);
  return isPlainObject(tensors) ? tensors : malformed(`${key} lists no tensors`);
}

function parseEntry(name: string, fields: unknown): Entry {
  const what = tensorNamed(name);
  if (!isPlainObject(fields)) malformed(`${what} has no dtype, shape and data_offsets`);
  const float8 = FLOAT8_FORMATS.get(fields.dtype);
  const stored = float8 === undefined ? fields.dtype : DTYPE_NAMES.uint8;
  const dtype = (Object.keys(DTYPE_NAMES) as PlainDType[]).find((key) => DTYPE_NAMES[key] === stored);
  if (!dtype) {
    const supported = [...Object.values(DTYPE_NAMES), ...FLOAT8_FORMATS.keys()];
    malformed(`${what} has the dtype ${quote(fields.dtype)}; those supported are ${supported.join(", ")}`);
  }
  const shape = checkShape(fields.shape, what);
  const offsets = fields.data_offsets;
  if (!Array.isArray(offsets) || offsets.length !== 2 || !offsets.every(isCount)) {
    malformed(`the data_offsets of ${what} are not two whole numbers`);
  }
  const [start, end] = offsets;
  const bytes = bytesOf({ dtype, shape });
  if (end - start !== bytes) {
    const need = `${fields.dtype} of shape [${shape.join(", ")}] takes ${bytes} bytes`;
    malformed(`the header gives ${what} the wrong size: ${need}, but its data_offsets span ${end - start}`);
  }
  return { name, what, dtype, shape, float8, start, end };
}

export async function readHeader(reader: Reader): Promise<Header> {
  const head = await reader.peek(HEAD_BYTES);
  const isJsonNext = head.length > 8 && /[{\s]/.test(String.fromCharCode(head[8]));
  // Text can have a brace there too, but not a zero in the length before it.
  const isOurs =
    head.length >= 8 && (isJsonNext ? !head.subarray(0, 8).every((byte) => byte > 8 && byte < 128) : head.length === 8);
  if (!isOurs) wrongFormat(head, "a safetensors file");
  const length = Number(viewOf(reader.take(8)).getBigUint64(0, true));
  checkHeaderSize(length);
  const fields = parseJsonObject(await reader.read(length, "the header"), "the header");
  const metadata = fields[METADATA_KEY] ?? {};
  if (!isStringRecord(metadata)) malformed(`${METADATA_KEY} is not an object of strings`);
  const names = Object.keys(fields).filter((name) => name !== METADATA_KEY);
  checkTensorCount(names.length);
  const entries = names
    .map((name) => parseEntry(name, fields[name]))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  let position = 0;
  for (const { what, start, end } of entries) {
    if (start !== position) {
      malformed(
        `${what} ${start < position ? "overlaps another" : "follows a gap"}: its offset is ${start}, not ${position}`,
      );
    }
    position = end;
  }
  reader.expect(position, "the tensor data");
  return { entries, metadata };
}
