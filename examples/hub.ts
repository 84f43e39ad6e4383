// A model's files in Node: from a folder, or from Hugging Face through a cache.
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { SingleBar } from "cli-progress";
import type { ModelFiles } from "./models/files.js";

const HUB = process.env.HF_ENDPOINT || "https://huggingface.co";

const { SMOLDER_CACHE, XDG_CACHE_HOME = join(homedir(), ".cache") } = process.env;
export const MODEL_CACHE = join(SMOLDER_CACHE ?? join(XDG_CACHE_HOME, "smolder-tensor"), "models");

const megabytes = (bytes: number): number => Math.round(bytes / 1e5) / 10;

/** The file gets its name only once it is whole, so an interrupted download is never taken for one. */
async function download(url: string, path: string): Promise<void> {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`the server answered HTTP ${response.status}`);
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  const bar = new SingleBar({
    format: `${url.split("/").at(-1)} {bar} {value} of {total} MB`,
    noTTYOutput: true,
    barsize: 30,
  });
  const total = megabytes(Number(response.headers.get("content-length")));
  if (total >= 1) bar.start(total, 0);
  async function* counted(chunks: AsyncIterable<Uint8Array>) {
    let loaded = 0;
    for await (const chunk of chunks) {
      loaded += chunk.length;
      bar.update(megabytes(loaded));
      yield chunk;
    }
  }
  try {
    await pipeline(counted(response.body), createWriteStream(partial));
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
  await download(url, path).catch((error) => {
    throw new Error(`cannot download ${url}: ${error.cause?.message ?? error.message}`);
  });
  return path;
}

/** The path of a file of `model`, which is a folder, or a name on Hugging Face such as "owner/model". */
export async function modelPath(model: string, name: string): Promise<string> {
  if (existsSync(model)) {
    if (!existsSync(join(model, name))) throw new Error(`the folder ${model} has no ${name}`);
    return join(model, name);
  }
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(model))
    throw new Error(`${model} is neither a folder nor a name such as owner/model`);
  return cached(`${HUB}/${model}/resolve/main/${name}`, model, name).catch((error) => {
    throw new Error(`${error.message}\nCheck the name and the network, or give a folder with --model.`);
  });
}

export const modelFiles =
  (model: string): ModelFiles =>
  async (name) =>
    new Response(
      Readable.toWeb(createReadStream(await modelPath(model, name), { highWaterMark: 1 << 20 })) as ReadableStream,
    );
