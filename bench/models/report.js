// The cells and summaries that the tables share.
import { CAP, short } from "../lib/report.js";

export const ratioText = (ratio) => (ratio > 0 ? `${ratio.toFixed(2)}x` : "-");

export const megabytes = ({ peakBytes }) => peakBytes / 1e6;

/** The peer's figure over ours; or for a rate, ours over the peer's. NaN unless both have a right answer. */
export const ratioOf = ([ours, theirs], figureOf, isRate) =>
  ours && theirs ? (figureOf(theirs) / figureOf(ours)) ** (isRate ? -1 : 1) : Number.NaN;

/** Both figures, and then their ratio. */
export function cellsOf(pair, figureOf, isRate) {
  const texts = pair.map((result) => (result && figureOf(result) > 0 ? short(figureOf(result)) : "-"));
  return [texts.join(" / "), ratioText(ratioOf(pair, figureOf, isRate))];
}

export function geometricMean(ratios) {
  const known = ratios.filter((ratio) => ratio > 0);
  return Math.exp(known.reduce((sum, ratio) => sum + Math.log(Math.min(ratio, CAP)), 0) / known.length);
}

/** Undefined if the trial fails or `faultOf` its answer names a fault, which is reported and fails the benchmark. */
export async function checkedTrial(host, job, faultOf) {
  try {
    const result = await host.run(job);
    const fault = await faultOf?.(result.answer);
    if (fault) throw new Error(fault);
    return result;
  } catch (error) {
    console.error(`${job.library} failed on ${job.path ?? `${job.name}, ${job.dtype}`}: ${error.message}`);
    process.exitCode = 1;
    return undefined;
  }
}
