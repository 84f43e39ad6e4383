import { malformed } from "../io/refusal.js";

export const NEWEST_OPSET = 29;
/** Subgraphs and calls of local functions count alike. */
export const MOST_NESTING = 32;
/** Functions that call each other can make a small file stand for a graph without end. */
export const MOST_NODES = 500_000;

export const tooDeep = (): never =>
  malformed(`subgraphs and functions are nested more than ${MOST_NESTING} deep, which is the limit`);

export const tooLarge = (): never => malformed(`the graph is too large: the limit is about ${MOST_NODES} nodes`);
