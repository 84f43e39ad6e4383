import type { Features } from "smolder-tensor";

/** Three digits. */
export const brief = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const count = (value: number): string => value.toLocaleString("en");

export const megabytes = (bytes: number): string => `${brief(bytes / 1e6)} MB`;

export const fileSize = (bytes: number): string => (bytes < 1e6 ? `${brief(bytes / 1e3)} KB` : megabytes(bytes));

export const duration = (ms: number): string =>
  ms < 1 ? `${brief(ms * 1000)} µs` : ms < 1000 ? `${brief(ms)} ms` : `${brief(ms / 1000)} s`;

export const percent = (fraction: number): string => `${(100 * fraction).toFixed(1)}%`;

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const excerpt = (text: string): string => text.replace(/^(.{60}).+/su, "$1…");

export const simdOf = ({ relaxedSimd }: Features): string => (relaxedSimd ? "Relaxed SIMD" : "SIMD");

/** An options object as one would type it. */
export function literal(options: object): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return `{ ${given.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ")} }`;
}
