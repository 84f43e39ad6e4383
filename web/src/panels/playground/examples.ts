import attention from "./examples/attention.js?raw";
import fit from "./examples/fit.js?raw";
import gradients from "./examples/gradients.js?raw";
import lowRank from "./examples/low-rank.js?raw";
import mistake from "./examples/mistake.js?raw";
import ripples from "./examples/ripples.js?raw";
import spectrogram from "./examples/spectrogram.js?raw";

export const EXAMPLES = [
  [attention, "Attention"],
  [ripples, "Broadcasting"],
  [gradients, "Gradients"],
  [fit, "Fit a curve"],
  [spectrogram, "Spectrogram"],
  [lowRank, "SVD"],
  [mistake, "A mistake"],
] as const;
