// Orders a module's functions so that similar ones lie within gzip's window, which saves some 5% of the download.
import { CODE_SECTION, Cursor, importsOf, sized, unsigned } from "./wasm.js";

/** The link puts the most called functions first, where an index takes one byte. They stay there. */
const SHORT_INDICES = 128;
const GRAM_BYTES = 5;
/** gzip's 32 KB, less room for the next function. */
const WINDOW_BYTES = 27_000;
/** A run of bytes that so many functions share is always in the window. */
const COMMON = 200;
/** Counts as this many more runs in every function, or tiny ones would always win. */
const PRIOR = 100;

/** Greedily takes the function that has the largest share of its runs of bytes in the window. @param {Buffer[]} bodies */
function orderBySimilarity(bodies) {
  /** @type {Map<number, { holders: number[], inWindow: number }>} */
  const grams = new Map();
  const gramsOf = bodies.map((body, index) => {
    const keys = Array.from({ length: body.length - GRAM_BYTES + 1 }, (_, at) => body.readUIntLE(at, GRAM_BYTES));
    return [...new Set(keys)].map((key) => {
      const gram = grams.get(key) ?? { holders: [], inWindow: 0 };
      grams.set(key, gram);
      gram.holders.push(index);
      return gram;
    });
  });
  const shared = bodies.map(() => 0);
  let windowBytes = 0;
  const count = (/** @type {number} */ index, /** @type {1 | -1} */ change) => {
    windowBytes += change * bodies[index].length;
    for (const gram of gramsOf[index]) {
      gram.inWindow += change;
      if (gram.inWindow !== Math.max(change, 0) || gram.holders.length >= COMMON) continue;
      for (const holder of gram.holders) shared[holder] += change;
    }
  };
  const score = (/** @type {number} */ index) => shared[index] / (gramsOf[index].length + PRIOR);
  const left = [...bodies.keys()];
  const order = [];
  for (let oldest = 0; left.length > 0; ) {
    const best = left.reduce((found, index) => (score(index) > score(found) ? index : found));
    order.push(...left.splice(left.indexOf(best), 1));
    count(best, 1);
    while (windowBytes > WINDOW_BYTES && oldest < order.length - 1) count(order[oldest++], -1);
  }
  return order;
}

/**
 * The module with a name for each function, such that Binaryen's sort by name gives that order.
 * @param {Buffer} module
 */
export function namedInOrder(module) {
  const imported = importsOf(module).filter(({ isFunction }) => isFunction).length;
  const cursor = new Cursor(module).seek(CODE_SECTION);
  const bodies = Array.from({ length: cursor.number() }, () => Buffer.from(cursor.sized()));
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
