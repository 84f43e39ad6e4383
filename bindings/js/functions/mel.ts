import { choice, expected, integer, type Options, options, real } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { linspace } from "./ranges.js";

/**
 * The filters span `fMin` to `fMax` hertz, by default from 0 to half the sample rate. `melScale` is `"htk"` by
 * default. With `norm: "slaney"`, each has an area of 1. librosa and Whisper use `"slaney"` for both.
 */
export type MelOptions = Options<{ fMin: number; fMax: number; melScale: "htk" | "slaney"; norm: "slaney" }>;

/** Slaney's scale is linear up to 1000 hertz, which is 15 mels, and then takes 27 mels for a factor of 6.4. */
const SLANEY_STEP = Math.log(6.4) / 27;

/** From hertz to mels, and back. A constant factor on the mels changes nothing, so HTK's is left out. */
const SCALES = [
  [(hertz: number) => Math.log1p(hertz / 700), (mels: Tensor) => mels.expm1().mul(700)],
  [
    (hertz: number) => (hertz < 1000 ? hertz * 0.015 : 15 + Math.log(hertz / 1000) / SLANEY_STEP),
    (mels: Tensor) => mels.minimum(15).div(0.015).mul(mels.sub(15).relu().mul(SLANEY_STEP).exp()),
  ],
] as const;

/**
 * Triangular filters on the mel scale, as `[bins, mels]`, like torchaudio's `melscale_fbanks`. `bins` is the number
 * that `stft` gives.
 *
 * @example
 * ```ts
 * const power = randn([16000]).stft(400, { hopLength: 160 }).square().sum(-1);
 * melFilterBank(201, 80, 16000).transpose().matmul(power).shape; // [80, 101]
 * ```
 */
export const melFilterBank = entry(
  "melFilterBank",
  (bins: number, mels: number, sampleRate: number, settings?: MelOptions): Tensor => {
    const { fMin, fMax, melScale, norm } = options(settings, ["fMin", "fMax", "melScale", "norm"]);
    const top = real(sampleRate, "sampleRate") / 2;
    const [low, high] = [real(fMin, "fMin", 0), real(fMax, "fMax", top)];
    const [toMels, toHertz] = SCALES[choice(melScale, "melScale", ["htk", "slaney"])];
    if (norm != null) choice(norm, "norm", ["slaney"]);
    if (!(top > 0 && top < Infinity)) expected("sampleRate", "above 0", sampleRate);
    if (!(low >= 0 && low < high && high < Infinity)) expected("fMin", `from 0 to below fMax, which is ${high}`, low);
    if (integer(mels, "mels") < 1) expected("mels", "1 or more", mels);
    if (integer(bins, "bins") < 2) expected("bins", "2 or more", bins);
    return scoped("melFilterBank", () => {
      const wide = { dtype: "float64" } as const;
      const corners = toHertz(linspace(toMels(low), toMels(high), mels + 2, wide));
      const [left, peak, right] = [0, 1, 2].map((first) => corners.narrow(0, first, mels));
      const hertz = linspace(0, top, bins, wide).unsqueeze(1);
      const rising = hertz.sub(left).div(peak.sub(left));
      const filters = rising.minimum(right.sub(hertz).div(right.sub(peak))).relu();
      return (norm ? filters.mul(2).div(right.sub(left)) : filters).cast("float32");
    });
  },
);
