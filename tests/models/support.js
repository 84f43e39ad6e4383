import { readFileSync } from "node:fs";

/** What generate.py recorded for a model. */
export const expectedOf = (name) => JSON.parse(readFileSync(new URL(`expected/${name}.json`, import.meta.url), "utf8"));

export const unpack = (base64) => new Float32Array(Uint8Array.from(Buffer.from(base64, "base64")).buffer);

export const dataPath = (name) => new URL(`../../examples/data/${name}`, import.meta.url);
