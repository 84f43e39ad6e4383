// Makes a model's inputs from what the visitor has chosen.
import { arange, full, manualSeed, randint, randn, scope, type Tensor, tensor } from "smolder-tensor";
import { loadNpy, loadNpz, loadSafetensors } from "smolder-tensor/io";
import type { ValueInfo } from "smolder-tensor/onnx";
import { excerpt } from "../../lib/format.js";
import { nameOf, Problem } from "../../lib/problem.js";
import { type Choices, dimsOf, type Filling, fillingOf } from "./defaults.js";

async function tensorsIn(file: File): Promise<[string, Tensor][]> {
  if (/\.npz$/i.test(file.name)) return Object.entries(await loadNpz(file));
  if (/\.safetensors$/i.test(file.name)) return Object.entries((await loadSafetensors(file)).tensors);
  return [[file.name.replace(/\.npy$/i, ""), await loadNpy(file)]];
}

/** By the names of inputs. For a model with one input, a lone tensor may have any name. */
export async function givenTensors(inputs: readonly ValueInfo[], files: File[]): Promise<Map<string, Tensor>> {
  const all = (await Promise.all(files.map(tensorsIn))).flat();
  if (inputs.length === 1 && all.length === 1) return new Map([[inputs[0].name, all[0][1]]]);
  const names = inputs.map(({ name }) => name);
  const given = new Map(all.filter(([name]) => names.includes(name)));
  if (files.length === 0 || given.size > 0) return given;
  const held = all.map(([name]) => name).join(", ");
  throw new Problem(`Name the tensors after inputs (${excerpt(names.join(", "))}). They are: ${excerpt(held)}.`);
}

function shapeOf(input: ValueInfo, sizes: Choices["sizes"]): number[] {
  return dimsOf(input).map((dim) => {
    if (typeof dim === "string" && !/^\d+$/.test(sizes[dim])) throw new Problem(`Give “${dim}” a whole number.`);
    return Number(typeof dim === "string" ? sizes[dim] : dim);
  });
}

function filled(filling: Filling, shape: number[]): Tensor {
  if (filling === "normal") return randn(shape);
  if (filling === "positions" && shape.length > 0) return arange(0, shape[shape.length - 1]).expand(shape);
  const [low, high = low] = (filling.match(/\d+/g) ?? [0]).map(Number);
  return randint(low, high + 1, shape);
}

function typed({ name, dtype }: ValueInfo, text: string, shape: () => number[]): Tensor {
  try {
    const values = JSON.parse(text);
    return Array.isArray(values) ? tensor(values, { dtype }) : full(shape(), values, { dtype });
  } catch (error) {
    if (error instanceof Problem) throw error;
    const why =
      nameOf(error) === "SyntaxError" ? "type a number, or a list such as [[1, 2]]" : (error as Error).message;
    throw new Problem(`The values of “${name}” cannot be used: ${why}.`);
  }
}

/** Random values are the same at every run. */
export function feedsOf(inputs: readonly ValueInfo[], { sizes, values }: Choices, given: Map<string, Tensor>) {
  manualSeed(0);
  // A tensor from a file settles the dims that it shares with other inputs.
  const settled = { ...sizes };
  for (const input of inputs) {
    for (const [place, size] of given.get(input.name)?.shape.entries() ?? []) settled[dimsOf(input)[place]] = `${size}`;
  }
  function feedOf(input: ValueInfo): Tensor {
    const { name, dtype = "float32" } = input;
    const fromFile = given.get(name);
    // NumPy's floats have 64 bits unless it is told otherwise. Integers are cast by the model, which checks them.
    if (fromFile) return dtype.includes("float") ? fromFile.cast(dtype) : fromFile;
    const shape = () => shapeOf(input, settled);
    const text = Object.hasOwn(values, name) && values[name].trim();
    return text ? typed(input, text, shape) : filled(fillingOf(input), shape()).cast(dtype);
  }
  return scope(() => inputs.map(feedOf));
}
