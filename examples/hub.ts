// A model's files in Node: from a folder, or from Hugging Face through a cache.
import { createReadStream, existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { downloadFile } from "@huggingface/hub";
import { MODEL_CACHE, reasonOf, store } from "./cache.js";
import type { ModelFiles } from "./models/files.js";

export { cached, MODEL_CACHE } from "./cache.js";

/** The model has no such file. Many are optional. */
class MissingFile extends Error {}

/**
 * The client first asks for one byte, and insists that the answer has an ETag and the file's size. It makes no use
 * of the first, and a mirror may send neither.
 */
async function completed(probe: Response): Promise<Response> {
  await probe.body?.cancel();
  const size = probe.headers.get("content-length") ?? 0;
  const defaults = { etag: '"none"', "content-range": `bytes 0-0/${size}` };
  return new Response(null, { headers: { ...defaults, ...Object.fromEntries(probe.headers) } });
}

/** What the hub's refusal means, and what to do about it. */
function explain({ status, headers }: Response, model: string): string {
  if (status === 401 && process.env.HF_TOKEN) return `HF_TOKEN is not valid, or cannot see ${model}; check both`;
  if (status === 401) return `${model} is private or gated, or does not exist; check the name, or set HF_TOKEN`;
  if (status === 403) return `access to ${model} is denied; if it is gated, accept its terms on its page`;
  if (status === 404) return `check the name ${model}`;
  if (status !== 429) return "try again later";
  const seconds = Number(headers.get("retry-after") ?? /\bt=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1]);
  const wait = `too many requests; try again ${seconds > 0 ? `in ${seconds} seconds` : "later"}`;
  return process.env.HF_TOKEN ? wait : `${wait}, or set HF_TOKEN for a higher limit`;
}

/** False if the model has no such file. */
async function download(model: string, name: string, path: string): Promise<boolean> {
  const hubUrl = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const accessToken = process.env.HF_TOKEN?.trim() || undefined;
  if (accessToken && !/^hf_[!-~]+$/.test(accessToken)) throw new Error("HF_TOKEN must be a token that begins with hf_");
  // The client keeps only the text of an error that comes after its first request.
  let refusal: Response | undefined;
  const watched: typeof fetch = async (url, init) => {
    const response = await fetch(url, init);
    if (!response.ok) refusal = response;
    return response.ok && new Headers(init?.headers).has("range") ? completed(response) : response;
  };
  try {
    // Plain HTTP, unlike Xet, passes through any mirror.
    const file = await downloadFile({
      repo: { type: "model", name: model },
      path: name,
      hubUrl,
      accessToken,
      xet: false,
      fetch: watched,
    });
    if (file) await store(file.stream(), file.size, path);
    return file !== null;
  } catch (cause) {
    // The hub names a 404's kind. A mirror does not.
    if (refusal?.status === 404 && !refusal.headers.has("x-error-code")) return false;
    const reason = refusal
      ? `the server answered HTTP ${refusal.status}: ${explain(refusal, model)}`
      : `${reasonOf(cause)}; check the network, or give a folder with --model`;
    throw new Error(`cannot download ${name} of ${model} from ${hubUrl}: ${reason}`, { cause });
  }
}

/** The path of a file of `model`, which is a folder, or a name on Hugging Face such as "owner/model". */
export async function modelPath(model: string, name: string): Promise<string> {
  // A name may come from one of the model's own files.
  if (/(^|\/)\.\.(\/|$)|^\/|[\\:]/.test(name)) throw new Error(`${name} lies outside the model's folder`);
  if (existsSync(model)) {
    if (!existsSync(join(model, name))) throw new MissingFile(`the folder ${model} has no ${name}`);
    return join(model, name);
  }
  if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(model))
    throw new Error(`${model} is neither a folder nor a name such as owner/model`);
  const path = join(MODEL_CACHE, model, name);
  const absence = `${path}.absent`;
  if (existsSync(path) || (!existsSync(absence) && (await download(model, name, path)))) return path;
  // Noted, so that a model in the cache needs no network. Without a config, the name itself may be wrong.
  const config = join(MODEL_CACHE, model, "config.json");
  if (existsSync(config) || (path !== config && (await download(model, "config.json", config)))) {
    await mkdir(dirname(absence), { recursive: true });
    await writeFile(absence, "");
  }
  throw new MissingFile(`${model} has no ${name}; check the name, or give a folder with --model`);
}

export const modelFiles =
  (model: string): ModelFiles =>
  async (name) => {
    try {
      const file = createReadStream(await modelPath(model, name), { highWaterMark: 1 << 20 });
      return new Response(Readable.toWeb(file) as ReadableStream);
    } catch (error) {
      if (error instanceof MissingFile) return new Response(null, { status: 404 });
      throw error;
    }
  };
