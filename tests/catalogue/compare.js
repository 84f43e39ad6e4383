// Runs a model of the catalogue on a case, and measures how far it is from native ONNX Runtime. It runs anywhere.
import { scope } from "smolder-tensor";
import { loadSafetensors } from "smolder-tensor/io";
import { splitCase } from "./models.js";

/** Half floats are computed in float32 here, and integer kernels round their inputs. */
const TOLERANCES = { float32: 2e-4, float16: 2e-3, quantized: 0.06 };

/** The relative error in the 2-norm. */
export function distance(got, want) {
  if (want.size === 0) return 0;
  const [a, b] = [got.cast("float64"), want.cast("float64")];
  return a.sub(b).norm().item() / (b.norm().item() || 1);
}

/** The loudness in 16 bands of frequencies and 8 spans of time. */
const envelope = (wave) =>
  wave.reshape([-1]).stft(512, { hopLength: 128 }).square().sum(-1).unsqueeze(0).adaptiveAvgPool2d([16, 8]).sqrt();

/** Kokoro's phase and even its length change with the last bit of a weight, so its sound is compared. */
const soundDistance = (got, want) =>
  Math.max(distance(envelope(got), envelope(want)), Math.abs(got.size / want.size - 1));

const kindOf = ({ dtype, shape }, hasFreeLength) => `${dtype} [${hasFreeLength ? shape.slice(0, -1) : shape}]`;

/**
 * Gives what is wrong with the outputs of `model`, which is the catalogue's `entry`, as lines of text. A chaotic
 * model may be twice as far from ONNX Runtime as that is from itself.
 */
export async function faultsOf(model, entry, caseSource) {
  const { tensors } = await loadSafetensors(caseSource);
  const { feeds, expected, nudged } = splitCase(tensors);
  const isSound = entry.kind === "audio" && nudged.length > 0;
  const measure = isSound ? soundDistance : distance;
  const faults = scope(() => {
    const spreads = nudged.map((other) => measure(other, expected[model.outputs[0].name]));
    const tolerance = Math.max(TOLERANCES[entry.precision], ...spreads.map((spread) => 2 * spread));
    const outputs = model.forward(feeds);
    return Object.entries(expected).flatMap(([name, want]) => {
      const [kind, wanted] = [kindOf(outputs[name], isSound), kindOf(want, isSound)];
      if (kind !== wanted) return [`${name} is ${kind}, not ${wanted}`];
      const error = measure(outputs[name], want);
      return error <= tolerance ? [] : [`${name} is off by ${error}, more than ${tolerance}`];
    });
  });
  for (const tensor of Object.values(tensors)) tensor.dispose();
  return faults;
}
