// Opens each kind of source as a stream of chunks.
import { expected } from "../core/arguments.js";
import { builtin } from "../host/node.js";
import type { NextChunk } from "./reader.js";
import { malformed } from "./refusal.js";
import { absolute, type Requests } from "./request.js";

/** A file: its bytes, a `Blob`, a `Response`, a URL, or in Node a path. */
export type Source = ArrayBufferLike | ArrayBufferView | Blob | Response | URL | string;

export type ReadAt = (offset: number, count: number) => Promise<Uint8Array>;

export interface Stream {
  next: NextChunk;
  /** Also ends a `next` that is waiting. */
  close(): Promise<void>;
  size?: number;
  /** False for a Content-Length, which may be that of a compressed transfer. */
  isSizeCertain: boolean;
  /** Its path or URL, if it lies in a folder. See `fileBeside`. */
  location?: string | URL;
  /** Reads any part, without moving `next`. A download or a pipe cannot. */
  readAt?: ReadAt;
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
  const readAt: ReadAt = async (start, count) => bytes.subarray(start, start + count);
  return { next, close: async () => {}, size: bytes.length, isSizeCertain: true, readAt };
}

function fromWebStream(stream: ReadableStream<Uint8Array>, size: number | undefined, isSizeCertain: boolean): Stream {
  const reader = stream.getReader();
  // Cancelling a stream that has failed repeats its error, and cancelling one half of a clone waits for the other.
  const close = async () => void reader.cancel().catch(() => {});
  return { next: async () => (await reader.read()).value, close, size, isSizeCertain };
}

function fromBlob(blob: Blob): Stream {
  const readAt: ReadAt = async (start, count) => new Uint8Array(await blob.slice(start, start + count).arrayBuffer());
  return { ...fromWebStream(blob.stream(), blob.size, true), readAt };
}

const UNAUTHORIZED = 401;

/** `location` is the URL that was asked for. A redirect may lead to a store in which the file has no neighbours. */
async function fromResponse(response: Response, requests: Requests, location = response.url): Promise<Stream> {
  if (response.bodyUsed) expected("the source", "a Response whose body is still unread", response);
  const { headers, status, statusText } = response;
  const length = headers.has("content-encoding") ? undefined : Number(headers.get("content-length")) || undefined;
  // Another origin's Content-Encoding is hidden from a page, and is lost when a cache or a service worker rebuilds
  // the Response. Its Content-Length stays.
  const stream = fromWebStream(response.body ?? new Blob().stream(), length, false);
  if (response.ok) return { ...stream, location: /^$|^(data|blob):/i.test(location) ? undefined : absolute(location) };
  await stream.close();
  const answer = `the server answered HTTP ${status} ${statusText}`.trim();
  return malformed(status === UNAUTHORIZED ? answer + requests.hint : answer);
}

async function fromFile(files: typeof import("node:fs/promises"), path: string | URL): Promise<Stream> {
  const stats = await files.stat(path);
  const file = await files.open(path);
  const buffer = new Uint8Array(CHUNK_BYTES);
  const readAt: ReadAt = async (start, count) => {
    const part = await file.read(new Uint8Array(count), 0, count, start);
    return part.buffer.subarray(0, part.bytesRead);
  };
  return {
    async next() {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, null);
      return bytesRead > 0 ? buffer.subarray(0, bytesRead) : undefined;
    },
    close: () => file.close(),
    size: stats.isFile() ? stats.size : undefined,
    isSizeCertain: true,
    location: path,
    readAt: stats.isFile() ? readAt : undefined,
  };
}

export async function open(source: Source, requests: Requests): Promise<Stream> {
  if (ArrayBuffer.isView(source)) return fromBytes(new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
  if (isA(source, /ArrayBuffer]/)) return fromBytes(new Uint8Array(source as ArrayBuffer));
  if (isA(source, / (Blob|File)]/)) return fromBlob(source as Blob);
  if (isA(source, / Response]/)) {
    requests.noteResponse(source as Response);
    return fromResponse(source as Response, requests);
  }
  if (typeof source !== "string" && !isA(source, / URL]/)) {
    expected("the source", "bytes, a Blob, a Response, a URL or a path", source);
  }
  const location = String(source);
  const files = builtin("node:fs/promises");
  if (!files || /^(https?|data|blob):/i.test(location))
    return fromResponse(await requests.fetch(location), requests, location);
  return fromFile(files, /^file:/i.test(location) ? new URL(location) : location);
}

/** What to call a source in a message. A URL's query and password may be secrets. */
export function labelOf(source: Source): string {
  const name = isA(source, / (String|URL)]/) ? String(source) : ((source as Response)?.url ?? (source as File)?.name);
  if (typeof name !== "string" || name.startsWith("data:")) return "";
  return name.replace(/^(https?:\/\/)([^/@]*@)?([^?#]*).*/is, "$1$3");
}
