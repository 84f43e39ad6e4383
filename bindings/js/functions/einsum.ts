// Einstein summation, as a chain of batched matrix products.
import { expected, requireTensor } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { ArgumentError, ShapeError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";

/** A tensor with one label a dim. The dims under an ellipsis get digits, counting down to 0. */
interface Term {
  tensor: Tensor;
  labels: string[];
}

type Sizes = Map<string, number>;

const SUBSCRIPTS = /^([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)$/;

function parse(subscripts: string, ellipsisRank: (letters: number) => number): string[] {
  const [, before, ellipsis, after] =
    SUBSCRIPTS.exec(subscripts) ??
    refuse(ArgumentError, `"${subscripts}" must be letters with at most one "...", as in "...ij,jk->...ik"`);
  const count = ellipsis ? ellipsisRank(before.length + after.length) : 0;
  return [...before, ...Array.from({ length: count }, (_, dim) => `${count - 1 - dim}`), ...after];
}

function termOf(subscripts: string, tensor: Tensor): Term {
  const labels = parse(subscripts, (letters) => tensor.rank - letters);
  if (labels.length !== tensor.rank)
    refuse(ShapeError, `"${subscripts}" must have one letter for each dim of shape [${tensor.shape.join(", ")}]`);
  return { tensor, labels };
}

/** Left out, the output is the ellipsis, and then the letters that occur once, in order. */
function outputOf(subscripts: string | undefined, terms: Term[]): string[] {
  const all = terms.flatMap((term) => term.labels);
  const isSingle = (label: string, list: string[]) => list.indexOf(label) === list.lastIndexOf(label);
  const singles = all.filter((label) => label >= "A" && isSingle(label, all));
  const labels = parse(
    subscripts ?? `...${singles.sort().join("")}`,
    () => new Set(all.filter((label) => label < "A")).size,
  );
  const wrong = labels.find((label) => !all.includes(label) || !isSingle(label, labels));
  if (wrong) refuse(ArgumentError, `the output's "${wrong}" must occur in an operand, and only once in the output`);
  return labels;
}

/** A size of 1 broadcasts, except within one operand. */
function sizesOf(terms: Term[]): Sizes {
  const sizes: Sizes = new Map();
  for (const { tensor, labels } of terms) {
    const { shape } = tensor;
    labels.forEach((label, dim) => {
      const known = sizes.get(label) ?? 1;
      const other = known !== 1 && shape[dim] !== 1 ? known : shape[labels.indexOf(label)];
      if (other !== shape[dim] || shape[labels.indexOf(label)] !== shape[dim]) {
        const name = label < "A" ? "..." : label;
        refuse(
          ShapeError,
          `"${name}" has size ${shape[dim]} in shape [${shape.join(", ")}], but must have one size wherever it occurs`,
        );
      }
      if (known === 1) sizes.set(label, shape[dim]);
    });
  }
  return sizes;
}

/** Takes the diagonal of repeated labels, and drops dims of size 1. */
function simplified({ tensor, labels }: Term): Term {
  const dim2 = labels.findIndex((label, dim) => labels.indexOf(label) < dim);
  if (dim2 < 0) {
    const { shape } = tensor;
    return { tensor: tensor.squeeze(), labels: labels.filter((_, dim) => shape[dim] !== 1) };
  }
  const dim1 = labels.indexOf(labels[dim2]);
  const others = labels.filter((_, dim) => dim !== dim1 && dim !== dim2);
  return simplified({ tensor: tensor.diagonal({ dim1, dim2 }), labels: [...others, labels[dim2]] });
}

/** Sums over the labels that `order` lacks, and brings the rest into that order. */
function arranged({ tensor, labels }: Term, order: string[]): Tensor {
  const summed = labels.flatMap((label, dim) => (order.includes(label) ? [] : [dim]));
  const kept = labels.filter((label) => order.includes(label));
  const total = summed.length > 0 ? tensor.sum(summed) : tensor;
  return total.permute(order.map((label) => kept.indexOf(label)).filter((dim) => dim >= 0));
}

const shapeOf = (labels: string[], sizes: Sizes): number[] => labels.map((label) => sizes.get(label) as number);
const countOf = (labels: string[], sizes: Sizes): number => shapeOf(labels, sizes).reduce((a, b) => a * b, 1);

/** The product of two terms, summed over every label that is not `needed` later. */
function contract(a: Term, b: Term, needed: string[], sizes: Sizes): Term {
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const own = (term: Term) => term.labels.filter((label) => !shared.includes(label) && needed.includes(label));
  const batch = shared.filter((label) => needed.includes(label));
  const inner = shared.filter((label) => !needed.includes(label));
  const [rows, cols] = [own(a), own(b)];
  const matrices = (term: Term, ...groups: string[][]) =>
    arranged(term, groups.flat()).reshape(groups.map((group) => countOf(group, sizes)));
  const [left, right] = [matrices(a, batch, rows, inner), matrices(b, batch, inner, cols)];
  const labels = [...batch, ...rows, ...cols];
  const product = inner.length > 0 ? left.matmul(right) : left.mul(right);
  return { tensor: product.reshape(shapeOf(labels, sizes)), labels };
}

/** The pair whose product takes the fewest steps. Outer products come last. */
function cheapestPair(terms: Term[], sizes: Sizes): Term[] {
  let best = terms.slice(0, 2);
  let least = Infinity;
  terms.forEach((a, i) => {
    for (const b of terms.slice(i + 1)) {
      const added = b.labels.filter((label) => !a.labels.includes(label));
      const cost = countOf([...a.labels, ...added], sizes) * (added.length < b.labels.length ? 1 : 2 ** 64);
      if (cost < least) [best, least] = [[a, b], cost];
    }
  });
  return best;
}

function evaluate(equation: string, tensors: Tensor[]): Tensor {
  const [inputs, result, extra] = equation.replace(/\s/g, "").split("->");
  const subscripts = inputs.split(",");
  if (extra !== undefined) refuse(ArgumentError, `"${equation}" must have at most one "->"`);
  if (subscripts.length !== tensors.length)
    refuse(ArgumentError, `"${equation}" takes ${subscripts.length} tensors, but got ${tensors.length}`);
  const given = tensors.map((tensor, i) => termOf(subscripts[i], requireTensor(tensor, "each operand")));
  const output = outputOf(result, given);
  const sizes = sizesOf(given);

  let terms = given.map(simplified);
  while (terms.length > 1) {
    const [a, b] = cheapestPair(terms, sizes);
    terms = terms.filter((term) => term !== a && term !== b);
    terms.push(contract(a, b, [...output, ...terms.flatMap((term) => term.labels)], sizes));
  }
  const total = arranged(terms[0], output);
  return (total.quantization ? total.dequantize() : total).reshape(shapeOf(output, sizes));
}

/**
 * Einstein summation, in PyTorch's notation: a letter for each dim, `...` for dims that broadcast, and the
 * output after `->`. Operands are multiplied in pairs, the cheapest first.
 *
 * @example
 * ```ts
 * const a = tensor([[1, 2], [3, 4]]);
 * einsum("ij,jk->ki", a, a).toArray(); // [[7, 15], [10, 22]]
 * einsum("ii", a).item(); // 5
 * ```
 */
export const einsum = entry(
  "einsum",
  (equation: string, ...tensors: Tensor[]): Tensor => {
    if (typeof equation !== "string") expected("the equation", 'a string such as "ij,jk->ik"', equation);
    return scoped("einsum", () => evaluate(equation, tensors));
  },
  Infinity,
);
