// Why a file is refused, in its user's terms.
import { FormatError } from "../core/errors.js";

/** The most bytes before a file's first tensor, as in the safetensors library. */
export const MOST_HEADER_BYTES = 100_000_000;
export const MOST_TENSORS = 100_000;

/** How much of a file `wrongFormat` wants to see. */
export const HEAD_BYTES = 64;

export function malformed(message: string, cause?: unknown): never {
  throw new FormatError(message, cause === undefined ? undefined : { cause });
}

/** A value from a file, short enough for a message. */
export function quote(value: unknown): string {
  if (typeof value === "object" && value !== null) return "an array or object";
  const text = typeof value === "string" ? JSON.stringify(value) : String(value);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** One character a byte, to match signatures against. */
export const asCharacters = (bytes: Uint8Array): string => String.fromCharCode(...bytes);

export function checkTensorCount(count: number): void {
  if (count > MOST_TENSORS) malformed(`the file claims ${count} tensors, and the limit is ${MOST_TENSORS}`);
}

export function checkHeaderSize(bytes: number): void {
  if (bytes > MOST_HEADER_BYTES) malformed(`the header claims ${bytes} bytes, and the limit is ${MOST_HEADER_BYTES}`);
}

export const PICKLE = "a pickle, which can run code and is never read; convert it to safetensors in Python";

/** By their first bytes. The first match counts. */
const KINDS: [RegExp, string][] = [
  [/^$/, "empty"],
  [/^.{4}\0{4}\{/s, "a safetensors file; use loadSafetensors"],
  [/^GGUF/, "a GGUF file; use loadGguf"],
  [/^\x93NUMPY/, "a .npy file; use loadNpy"],
  [/^PK.*\.pkl/s, `a PyTorch checkpoint, which holds ${PICKLE}`],
  [/^PK[^ -~]{2}/, "a zip archive; use loadNpz if NumPy wrote it"],
  [/^\x80[^ -~]/, PICKLE],
  [/^.\x8b/s, "compressed with gzip; unpack it first"],
  [/^version https:\/\/git-lfs/, "a Git LFS pointer; run `git lfs pull`, or download the file itself"],
  [/^(\xef\xbb\xbf)?\s*<[!?a-z]/i, "an HTML or XML page, such as a server's error or login page; check the URL"],
  [/^[ -~\s]+$/, "text"],
];

/** Refuses a file that does not begin as `format` does, and says what it is if that can be told. */
export function wrongFormat(head: Uint8Array, format: string): never {
  const start = asCharacters(head.subarray(0, HEAD_BYTES));
  const kind = KINDS.find(([signature]) => signature.test(start))?.[1];
  const found = kind && kind !== "text" ? `it is ${kind}` : `it begins ${quote(start)}`;
  return malformed(`not ${format}${head.length < 8 && !kind ? ", or a truncated one" : ""}: ${found}`);
}
