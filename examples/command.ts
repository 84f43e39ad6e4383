// What the example programs share.
import { readFile } from "node:fs/promises";
import { PRECISIONS, type Precision } from "./models/weights.js";

/** Runs a program, and reports a failure in one line. */
export async function main(program: () => Promise<void>): Promise<void> {
  try {
    await program();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}

export function parsePrecision(value: string): Precision {
  const precision = PRECISIONS.find((candidate) => candidate === value);
  if (!precision) throw new Error(`--precision must be one of ${PRECISIONS.join(", ")}, but got "${value}"`);
  return precision;
}

export function parseNumber(name: string, text: string, least: number, most = Number.POSITIVE_INFINITY): number {
  const value = Number(text.trim() || Number.NaN);
  if (value >= least && value <= most) return value;
  throw new Error(`--${name} must be a number from ${least} to ${most}, but got "${text}"`);
}

export function parseCount(name: string, text: string): number {
  if (/^0*[1-9]\d*$/.test(text)) return Number(text);
  throw new Error(`--${name} must be a whole number above 0, but got "${text}"`);
}

/** A text file's lines, whichever way they end. */
export async function readLines(path: string, encoding = "utf-8"): Promise<string[]> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const bytes = await readFile(path);
  const refusal = `${path} is not ${encoding} text; name its encoding with --encoding, such as utf-16le or windows-1252`;
  let text: string;
  try {
    text = decoder.decode(bytes);
  } catch (cause) {
    throw cause instanceof TypeError ? new Error(refusal, { cause }) : cause;
  }
  if (text.includes("\0")) throw new Error(refusal);
  return text.split(/\r\n?|\n/);
}
