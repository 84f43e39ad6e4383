// A model's files: from Hugging Face, through the browser's cache.
import { megabytes } from "../../lib/format.js";
import { messageOf } from "../../lib/task.js";

export interface ModelFile {
  /** What the model's worker calls it. */
  name: string;
  url: string;
  /** As published; only shown, never checked. */
  bytes: number;
}

export type Blobs = Record<string, Blob>;

export const hubFiles = (repo: string, sizes: Record<string, number>): ModelFile[] =>
  Object.entries(sizes).map(([name, bytes]) => ({
    name,
    bytes,
    url: `https://huggingface.co/${repo}/resolve/main/${name}`,
  }));

export const sizeOf = (files: ModelFile[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

/** Undefined where the browser has none, as on plain HTTP, or refuses it. */
const openCache = async (): Promise<Cache | undefined> =>
  globalThis.caches?.open("smolder-tensor-models").catch(() => undefined);

export async function isCached(files: ModelFile[]): Promise<boolean> {
  const cache = await openCache();
  return (await Promise.all(files.map(({ url }) => cache?.match(url)))).every(Boolean);
}

export async function forget(files: ModelFile[]): Promise<void> {
  const cache = await openCache();
  await Promise.all(files.map(({ url }) => cache?.delete(url)));
}

async function download(
  { name, url }: ModelFile,
  signal: AbortSignal,
  onBytes: (count: number) => void,
): Promise<Blob> {
  try {
    // A second try must not be given the first one's wrong answer.
    const response = await fetch(url, { signal, cache: "no-store" });
    if (!response.ok || !response.body) throw new Error(`the server answered HTTP ${response.status}`);
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output) {
        onBytes(chunk.length);
        output.enqueue(chunk);
      },
    });
    return await new Response(response.body.pipeThrough(counter)).blob();
  } catch (error) {
    throw new Error(`Could not download ${name} from Hugging Face (${messageOf(error)}). Check the connection.`);
  }
}

export async function fetchFiles(
  files: ModelFile[],
  signal: AbortSignal,
  report: (label: string, fraction: number) => void,
): Promise<Blobs> {
  const cache = await openCache();
  const total = sizeOf(files);
  const blobs: Blobs = {};
  let loaded = 0;
  const count = (bytes: number) => {
    loaded += bytes;
    report(`${(loaded / 1e6).toFixed(0)} of ${megabytes(total)}`, loaded / total);
  };
  for (const file of files) {
    const kept = await (await cache?.match(file.url))?.blob();
    if (kept) count(kept.size);
    blobs[file.name] = kept ?? (await download(file, signal, count));
    // With no room in the cache the model still runs, and `isCached` tells.
    if (!kept) await cache?.put(file.url, new Response(blobs[file.name])).catch(() => {});
  }
  return blobs;
}
