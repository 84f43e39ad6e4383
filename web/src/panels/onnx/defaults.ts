// What a model is fed, unless the visitor says otherwise. Names are all that a file tells of its inputs' meaning.
import type { ValueInfo } from "smolder-tensor/onnx";

/** What the visitor has chosen. */
export interface Choices {
  /** As typed, by the names of dynamic dims. */
  sizes: Record<string, string>;
  /** As typed, by the names of inputs. */
  values: Record<string, string>;
  /** Tensors in .npy, .npz or .safetensors files. */
  files: File[];
}

/** Dims of one name are equal, and those with none are each their own. */
export const dimsOf = ({ name, shape = ["?"] }: ValueInfo): (number | string)[] =>
  shape.map((dim, place) => (dim === "?" ? `${name}[${place}]` : dim));

const SAMPLE_RATE = /^(sr|sampl\w+rate)$/i;

function usualSize(name: string, place: number, rank: number, hasSampleRate: boolean): number {
  if (/batch/i.test(name) || (place === 0 && rank > 1)) return 1;
  // A recurrent state is [layer, batch, feature].
  if (/^(state|h|c)\w?\[1]$/.test(name)) return 1;
  // A model that is told the rate takes sound frame by frame.
  if (hasSampleRate) return 512;
  if (/^past[a-z_]*$/i.test(name)) return 0;
  if (/sample/i.test(name)) return 16_000;
  if (rank === 4 && !/seq|length/i.test(name)) return place === 1 ? 3 : 224;
  return 128;
}

export function usualSizes(inputs: readonly ValueInfo[]): Record<string, string> {
  const sizes = new Map<string, string>();
  const hasSampleRate = inputs.some(({ name }) => SAMPLE_RATE.test(name));
  for (const dims of inputs.map(dimsOf)) {
    for (const [place, dim] of dims.entries())
      if (typeof dim === "string" && !sizes.has(dim))
        sizes.set(dim, String(usualSize(dim, place, dims.length, hasSampleRate)));
  }
  return Object.fromEntries(sizes);
}

export type Filling = "normal" | "positions" | "0" | "1" | "16000" | "0 to 99" | "0 to 255";

export function fillingOf({ name, dtype = "float32" }: ValueInfo): Filling {
  if (/mask/i.test(name)) return "1";
  if (dtype.includes("float")) return "normal";
  if (dtype === "uint8") return "0 to 255";
  if (dtype === "bool" || /type|segment/i.test(name)) return "0";
  if (/position/i.test(name)) return "positions";
  if (SAMPLE_RATE.test(name)) return "16000";
  return /ids|tokens?$|^input$/i.test(name) ? "0 to 99" : "1";
}
