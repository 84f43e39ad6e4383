// A model's files: from Hugging Face, through the browser's cache.
import { megabytes } from "./format.js";
import { Problem } from "./problem.js";
import type { Report } from "./task.js";
import { inTurn } from "./turns.js";

export interface ModelFile {
  /** What the model's worker calls it. */
  name: string;
  url: string;
  /** As published. A file of another size may be a newer one, so it is tried, but cached only once it has loaded. */
  bytes: number;
}

export type Blobs = Record<string, Blob>;

const MOST_SILENT_SECONDS = 20;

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

/** With no room in the cache the model still runs, and `isCached` tells. */
export async function keep(files: ModelFile[], blobs: Blobs): Promise<void> {
  const cache = await openCache();
  for (const { name, url } of files)
    if (!(await cache?.match(url))) await cache?.put(url, new Response(blobs[name])).catch(() => {});
}

const isWebPage = async (blob: Blob): Promise<boolean> => /^\s*<[!?a-z]{2}/i.test(await blob.slice(0, 256).text());

async function download({ name, url }: ModelFile, stop: AbortSignal, onBytes: (count: number) => void): Promise<Blob> {
  const failure = (why: string) => new Problem(`Could not download ${name} from Hugging Face: ${why}.`);
  const silence = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const expectMore = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), 1000 * MOST_SILENT_SECONDS);
  };
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      expectMore();
      onBytes(chunk.length);
      output.enqueue(chunk);
    },
  });
  try {
    expectMore();
    // A second try must not be given the first one's wrong answer.
    const response = await fetch(url, { signal: AbortSignal.any([stop, silence.signal]), cache: "no-store" });
    if (!response.ok || !response.body) throw failure(`the server answered HTTP ${response.status}`);
    const blob = await new Response(response.body.pipeThrough(counter)).blob();
    if (await isWebPage(blob)) throw failure("a web page came in its place. The network may want you to sign in");
    return blob;
  } catch (error) {
    if (error instanceof Problem) throw error;
    const why = silence.signal.aborted ? `nothing came for ${MOST_SILENT_SECONDS} seconds` : "the transfer failed";
    throw failure(`${why}. Check the connection`);
  } finally {
    clearTimeout(timer);
  }
}

export async function fetchFiles(files: ModelFile[], signal: AbortSignal, report: Report): Promise<Blobs> {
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
    if (kept && !(await isWebPage(kept))) {
      count(kept.size);
      blobs[file.name] = kept;
      continue;
    }
    await forget([file]);
    blobs[file.name] = await inTurn(file, () => download(file, signal, count));
    if (blobs[file.name].size === file.bytes) await keep([file], blobs);
  }
  return blobs;
}
