// Downloads that are kept on disk.
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { SingleBar } from "cli-progress";

const { SMOLDER_CACHE, XDG_CACHE_HOME = join(homedir(), ".cache") } = process.env;
export const MODEL_CACHE = join(SMOLDER_CACHE ?? join(XDG_CACHE_HOME, "smolder-tensor"), "models");

const megabytes = (bytes: number): number => Math.round(bytes / 1e5) / 10;

/** `fetch` says only that it failed, and keeps the reason in its cause. */
export const reasonOf = (error: unknown): string =>
  error instanceof Error ? (error.cause as Error | undefined)?.message || error.message : String(error);

/** The file gets its name only once it is whole, so an interrupted download is never taken for one. */
export async function store(body: AsyncIterable<Uint8Array>, size: number, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  const bar = new SingleBar({
    format: `${basename(path)} {bar} {value} of {total} MB`,
    noTTYOutput: true,
    barsize: 30,
  });
  if (megabytes(size) >= 1) bar.start(megabytes(size), 0);
  async function* counted() {
    let loaded = 0;
    for await (const chunk of body) {
      loaded += chunk.length;
      bar.update(megabytes(loaded));
      yield chunk;
    }
    if (loaded < size) throw new Error(`the download ended after ${loaded} of ${size} bytes`);
  }
  try {
    await pipeline(counted(), createWriteStream(partial));
    await rename(partial, path);
  } finally {
    bar.stop();
    await rm(partial, { force: true });
  }
}

/** The path of a file at `place` within the cache, which is downloaded unless it is there. */
export async function cached(url: string, ...place: string[]): Promise<string> {
  const path = join(MODEL_CACHE, ...place);
  if (existsSync(path)) return path;
  try {
    const { ok, status, body, headers } = await fetch(url);
    if (!ok || !body) throw new Error(`the server answered HTTP ${status}`);
    await store(body, headers.has("content-encoding") ? 0 : Number(headers.get("content-length")), path);
  } catch (cause) {
    throw new Error(`cannot download ${url}: ${reasonOf(cause)}`, { cause });
  }
  return path;
}
