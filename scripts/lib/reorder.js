// Orders a module's functions so that similar ones lie within gzip's window, which saves some 6% of the download.
import { importsOf, sized, unsigned } from "./wasm.js";

/** The link puts the most called functions first, where an index takes one byte. They stay there. */
const SHORT_INDICES = 128;
const GRAM_BYTES = 6;
/** A match is worth less the further back it lies: by a factor of e at about the end of gzip's window. */
const FADE_BYTES = 30_000;
/** A run of bytes that so many functions share is always in the window. */
const COMMON = 200;
/** Counts as this many more runs in every function, or tiny ones would always win. */
const PRIOR = 20;

/**
 * Greedily takes the function that has lately seen the largest share of the runs of bytes that it has in common with others.
 * @param {Buffer[]} bodies
 */
function orderBySimilarity(bodies) {
  /** @type {Map<number, { holders: number[], seenAt: number }>} */
  const grams = new Map();
  const gramsOf = bodies
    .map((body, index) => {
      const keys = Array.from({ length: body.length - GRAM_BYTES + 1 }, (_, at) => body.readUIntLE(at, GRAM_BYTES));
      return [...new Set(keys)].map((key) => {
        const gram = grams.get(key) ?? { holders: [], seenAt: -Infinity };
        grams.set(key, gram);
        gram.holders.push(index);
        return gram;
      });
    })
    .map((all) => all.filter(({ holders }) => holders.length > 1 && holders.length < COMMON));
  const seen = bodies.map(() => 0);
  const score = (/** @type {number} */ index) => seen[index] / (gramsOf[index].length + PRIOR);
  const left = [...bodies.keys()];
  const order = [];
  for (let position = 0; left.length > 0; ) {
    const best = left.reduce((found, index) => (score(index) > score(found) ? index : found));
    order.push(...left.splice(left.indexOf(best), 1));
    position += bodies[best].length;
    const fade = Math.exp(-bodies[best].length / FADE_BYTES);
    for (const index of left) seen[index] *= fade;
    for (const gram of gramsOf[best]) {
      const renewed = 1 - Math.exp((gram.seenAt - position) / FADE_BYTES);
      gram.seenAt = position;
      for (const holder of gram.holders) seen[holder] += renewed;
    }
  }
  return order;
}

/**
 * The module with a name for each function, such that Binaryen's sort by name gives that order.
 * @param {Buffer} module
 * @param {Buffer[]} bodies Its functions, as they will be written.
 */
export function namedInOrder(module, bodies) {
  const imported = importsOf(module).filter(({ isFunction }) => isFunction).length;
  const kept = Math.max(0, SHORT_INDICES - imported);
  const ranks = [...bodies.keys()];
  for (const [rank, index] of orderBySimilarity(bodies.slice(kept)).entries()) ranks[kept + index] = kept + rank;
  const names = ranks.flatMap((rank, index) => [unsigned(imported + index), sized(Buffer.from(`f${1e6 + rank}`))]);
  const functionNames = [Buffer.from([1]), sized(Buffer.concat([unsigned(ranks.length), ...names]))];
  return Buffer.concat([
    module,
    Buffer.from([0]),
    sized(Buffer.concat([sized(Buffer.from("name")), ...functionNames])),
  ]);
}
