// Compares a value with a literal as the manual writes it: numbers are right to the digits shown.
import { parseExpression } from "@babel/parser";

const NAMED = { NaN, Infinity, undefined };
/** What float32 and a short computation may add to the last digit shown. */
const SLACK = 2e-6;

function numberMatcher({ value, extra: { raw } }) {
  const [, decimals = "", exponent = 0] = /(?:\.(\d+))?(?:e([-+]?\d+))?$/.exec(raw);
  const rounding = /[.e]/.test(raw) ? 0.5 * 10 ** (exponent - decimals.length) : 0;
  const tolerance = rounding + SLACK * (rounding > 0 ? value : 1);
  return (got) => typeof got === "number" && Math.abs(got - value) <= tolerance;
}

/** A function that tells whether a value is the literal. Throws if the node is not one. */
function matcher(node) {
  switch (node.type) {
    case "NumericLiteral":
      return numberMatcher(node);
    case "BigIntLiteral":
      return (got) => got === BigInt(node.value);
    case "StringLiteral":
    case "BooleanLiteral":
    case "NullLiteral":
      return (got) => got === (node.value ?? null);
    case "ArrayExpression": {
      const items = node.elements.map(matcher);
      return (got) => got?.length === items.length && items.every((matches, i) => matches(got[i]));
    }
    case "ObjectExpression": {
      const fields = node.properties.map(({ key, value }) => [key.name ?? key.value, matcher(value)]);
      const isShown = ([key, value]) => value === undefined || fields.some(([name]) => name === key);
      return (got) =>
        got != null && Object.entries(got).every(isShown) && fields.every(([key, matches]) => matches(got[key]));
    }
  }
  if (node.type === "Identifier" && Object.hasOwn(NAMED, node.name)) return (got) => Object.is(got, NAMED[node.name]);
  if (node.type !== "UnaryExpression" || node.operator !== "-") throw new SyntaxError("not a literal");
  const matches = matcher(node.argument);
  return (got) => ["number", "bigint"].includes(typeof got) && matches(-got);
}

/** Also takes a typed array as Node prints it: `Int32Array [1, 2]`. */
export function literalMatcher(text) {
  const [, className, literal] = /^(?:(\w+Array) (?=\[))?(.*)/s.exec(text);
  const matches = matcher(parseExpression(literal));
  return (got) => (!className || got?.constructor.name === className) && matches(got);
}

export function isLiteral(text) {
  try {
    return Boolean(literalMatcher(text));
  } catch {
    return false;
  }
}
