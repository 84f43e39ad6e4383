// Opens each kind of source as a stream of chunks.
import { expected } from "../core/arguments.js";
import { builtin } from "../host/node.js";
import type { NextChunk } from "./reader.js";
import { malformed } from "./refusal.js";

/** A file: its bytes, a `Blob`, a `Response`, a URL, or in Node a path. */
export type Source = ArrayBufferLike | ArrayBufferView | Blob | Response | URL | string;

export interface Stream {
  next: NextChunk;
  /** Also ends a `next` that is waiting. */
  close(): Promise<void>;
  size?: number;
  /** False where `size` may be that of a compressed transfer. */
  isSizeCertain: boolean;
  /** Where a file of that name in the same folder would be. */
  beside?(name: string): Source;
}

const CHUNK_BYTES = 1 << 20;

/** By name, so that objects from another realm count. */
const isA = (value: unknown, tag: RegExp): boolean => tag.test(Object.prototype.toString.call(value));

function fromBytes(bytes: Uint8Array): Stream {
  let offset = 0;
  const next = async () => {
    const chunk = bytes.subarray(offset, offset + CHUNK_BYTES);
    offset += chunk.length;
    return chunk.length > 0 ? chunk : undefined;
  };
  return { next, close: async () => {}, size: bytes.length, isSizeCertain: true };
}

function fromWebStream(stream: ReadableStream<Uint8Array>, size: number | undefined, isSizeCertain: boolean): Stream {
  const reader = stream.getReader();
  // Cancelling a stream that has failed repeats its error, and cancelling one half of a clone waits for the other.
  const close = async () => void reader.cancel().catch(() => {});
  return { next: async () => (await reader.read()).value, close, size, isSizeCertain };
}

const urlsBeside = (location: string) => (name: string) =>
  new URL(name.split("/").map(encodeURIComponent).join("/"), new URL(location, globalThis.location?.href));

async function fromResponse(response: Response, location = response.url): Promise<Stream> {
  if (response.bodyUsed) expected("the source", "a Response whose body is still unread", response);
  const { headers, status, statusText } = response;
  const length = headers.has("content-encoding") ? undefined : Number(headers.get("content-length")) || undefined;
  // Another origin's Content-Encoding is hidden from a page, though its Content-Length is not.
  const stream = fromWebStream(response.body ?? new Blob().stream(), length, response.type !== "cors");
  if (response.ok) return { ...stream, beside: location ? urlsBeside(location) : undefined };
  await stream.close();
  return malformed(`the server answered HTTP ${status} ${statusText}`.trim());
}

async function fromFile(files: typeof import("node:fs/promises"), path: string | URL): Promise<Stream> {
  const stats = await files.stat(path);
  const file = await files.open(path);
  const buffer = new Uint8Array(CHUNK_BYTES);
  return {
    async next() {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, null);
      return bytesRead > 0 ? buffer.subarray(0, bytesRead) : undefined;
    },
    close: () => file.close(),
    size: stats.isFile() ? stats.size : undefined,
    isSizeCertain: true,
    beside: typeof path === "string" ? (name) => path.replace(/[^/\\]*$/, () => name) : urlsBeside(path.href),
  };
}

export async function open(source: Source, signal: AbortSignal | undefined): Promise<Stream> {
  if (ArrayBuffer.isView(source)) return fromBytes(new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
  if (isA(source, /ArrayBuffer]/)) return fromBytes(new Uint8Array(source as ArrayBuffer));
  if (isA(source, / (Blob|File)]/)) return fromWebStream((source as Blob).stream(), (source as Blob).size, true);
  if (isA(source, / Response]/)) return fromResponse(source as Response);
  if (typeof source !== "string" && !isA(source, / URL]/)) {
    expected("the source", "bytes, a Blob, a Response, a URL or a path", source);
  }
  const location = String(source);
  const files = builtin("node:fs/promises");
  if (!files || /^(https?|data|blob):/i.test(location))
    return fromResponse(await fetch(location, { signal }), location);
  return fromFile(files, /^file:/i.test(location) ? new URL(location) : location);
}

/** What to call a source in a message. A URL's query and password may be secrets. */
export function labelOf(source: Source): string {
  const name = isA(source, / (String|URL)]/) ? String(source) : ((source as Response)?.url ?? (source as File)?.name);
  if (typeof name !== "string" || name.startsWith("data:")) return "";
  return name.replace(/^(https?:\/\/)([^/@]*@)?([^?#]*).*/is, "$1$3");
}
