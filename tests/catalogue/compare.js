// Runs a model of the catalogue on a case, and measures how far it is from native ONNX Runtime. It runs anywhere.
import { scope } from "smolder-tensor";
import { loadSafetensors } from "smolder-tensor/io";
import { splitCase } from "./models.js";

/** The relative error in the 2-norm. */
export function distance(got, want) {
  if (want.size === 0) return 0;
  const [a, b] = [got.cast("float64"), want.cast("float64")];
  return a.sub(b).norm().item() / (b.norm().item() || 1);
}

/** The loudness in each band of frequencies over time, which does not depend on the phase. */
export const envelope = (wave) =>
  wave.reshape([-1]).stft(512, { hopLength: 256 }).square().sum(-1).unsqueeze(0).avgPool2d([16, 8]).sqrt();

/** Gives what is wrong with the outputs of `model`, which is the catalogue's `entry`, as lines of text. */
export async function faultsOf(model, entry, caseSource) {
  const { tensors } = await loadSafetensors(caseSource);
  const { feeds, expected } = splitCase(tensors);
  const faults = scope(() => {
    const outputs = model.forward(feeds);
    return Object.entries(expected).flatMap(([name, want]) => {
      const got = outputs[name];
      const [kind, wanted] = [got, want].map(({ dtype, shape }) => `${dtype} [${shape}]`);
      if (kind !== wanted) return [`${name} is ${kind}, not ${wanted}`];
      const error = entry.hasFreePhase ? distance(envelope(got), envelope(want)) : distance(got, want);
      return error <= entry.tolerance ? [] : [`${name} is off by ${error}, more than ${entry.tolerance}`];
    });
  });
  for (const tensor of Object.values(tensors)) tensor.dispose();
  return faults;
}
