import { flag, integer, type Options, optionalHandle, optionalInteger, options } from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** `n` is the length of the real signal; the input is cut or padded with zeros to fit. `dim` defaults to the last. */
export type FourierOptions = Options<{ n: number; dim: number }>;

function fourier(op: "rfft" | "irfft", x: Tensor, settings: FourierOptions): Tensor {
  const { n, dim } = options(settings, ["n", "dim"]);
  return result(core[op](handle(x), optionalInteger(n, "n"), integer(dim, "dim", -1)));
}

declare module "../core/tensor.js" {
  interface Tensor extends SignalMethods {}
}

export class SignalMethods {
  /**
   * The Fourier transform of real signals of any length: `n / 2 + 1` bins along `dim`, with real and imaginary
   * parts in a new last dim.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3, 4]).rfft().toArray(); // [[10, 0], [-2, 2], [-2, 0]]
   * ```
   */
  rfft(this: Tensor, settings?: FourierOptions): Tensor {
    return fourier("rfft", this, settings);
  }

  /**
   * Undoes `rfft`. `dim` does not count the last dim, and `n` is needed for a signal of odd length.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).rfft().irfft({ n: 3 }).toArray(); // [1, 2, 3]
   * ```
   */
  irfft(this: Tensor, settings?: FourierOptions): Tensor {
    return fourier("irfft", this, settings);
  }

  /**
   * Transforms of frames of `nFft` samples, as `[..., bin, frame, 2]`. `hopLength` defaults to a quarter of that.
   * Unless `center` is false, the signal is first padded by reflection.
   *
   * @example
   * ```ts
   * zeros([16000]).stft(400, { hopLength: 160, window: hannWindow(400) }).shape; // [201, 101, 2]
   * ```
   */
  stft(this: Tensor, nFft: number, settings?: Options<{ hopLength: number; window: Tensor; center: boolean }>): Tensor {
    const { hopLength, window, center } = options(settings, ["hopLength", "window", "center"]);
    return result(
      core.stft(
        handle(this),
        integer(nFft, "nFft"),
        optionalInteger(hopLength, "hopLength"),
        optionalHandle(window, "window"),
        flag(center, "center", true),
      ),
    );
  }
}
