import { PadMode } from "#boundary";
import {
  type Dims,
  enumerator,
  flag,
  integer,
  type Optional,
  type Options,
  optionalDimList,
  optionalHandle,
  optionalInteger,
  options,
} from "../core/arguments.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/**
 * `n` is the length of the signal; the input is cut or padded with zeros to fit. `dim` defaults to the last, and
 * does not count the dim of real and imaginary parts.
 */
export type FourierOptions = Options<{ n: number; dim: number }>;

/** `s` is the height and width of the signal; the input is cut or padded with zeros to fit. */
export type Fourier2Options = Options<{ s: readonly [height: number, width: number] }>;

type Framing = { hopLength: number; window: Tensor; center: boolean };

const PAD_MODES = {
  reflect: PadMode.Reflect,
  constant: PadMode.Constant,
  replicate: PadMode.Replicate,
  circular: PadMode.Circular,
};

/**
 * `hopLength` defaults to a quarter of `nFft`. A `window` shorter than `nFft` is centered. Unless `center` is
 * false, the signal is first padded by half a frame, by `padMode`, which defaults to `"reflect"`.
 */
export type StftOptions = Options<Framing & { padMode: keyof typeof PAD_MODES }>;

/** Those that `stft` was given, and the `length` that the signal is cut or padded to. */
export type IstftOptions = Options<Framing & { length: number }>;

function fourier(x: Tensor, settings: FourierOptions, isComplex: boolean, isBackward: boolean): Tensor {
  const { n, dim } = options(settings, ["n", "dim"]);
  return result(core.fourier(handle(x), optionalInteger(n, "n"), integer(dim, "dim", -1), +isComplex, +isBackward));
}

function fourier2(x: Tensor, settings: Fourier2Options, isComplex: boolean, isBackward: boolean): Tensor {
  return result(core.fourier2(handle(x), optionalDimList(options(settings, ["s"]).s, "s"), +isComplex, +isBackward));
}

const framingOf = (nFft: number, { hopLength, window, center }: NonNullable<Options<Framing>>) =>
  [
    integer(nFft, "nFft"),
    optionalInteger(hopLength, "hopLength"),
    optionalHandle(window, "window"),
    flag(center, "center", true),
  ] as const;

declare module "../core/tensor.js" {
  interface Tensor extends SignalMethods {}
}

export class SignalMethods {
  /**
   * The Fourier transform of complex signals of any length, with real and imaginary parts in a last dim of 2.
   *
   * @example
   * ```ts
   * tensor([[1, 0], [0, 1]]).fft().toArray(); // [[1, 1], [1, -1]]
   * ```
   */
  fft(this: Tensor, settings?: FourierOptions): Tensor {
    return fourier(this, settings, true, false);
  }

  /**
   * Undoes `fft`.
   *
   * @example
   * ```ts
   * tensor([[1, 1], [1, -1]]).ifft().toArray(); // [[1, 0], [0, 1]]
   * ```
   */
  ifft(this: Tensor, settings?: FourierOptions): Tensor {
    return fourier(this, settings, true, true);
  }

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
    return fourier(this, settings, false, false);
  }

  /**
   * Undoes `rfft`. `n` is needed for a signal of odd length.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3]).rfft().irfft({ n: 3 }).toArray(); // [1, 2, 3]
   * ```
   */
  irfft(this: Tensor, settings?: FourierOptions): Tensor {
    return fourier(this, settings, false, true);
  }

  /**
   * `fft` of complex images, `[..., height, width, 2]`.
   *
   * @example
   * ```ts
   * ones([2, 3, 2]).fft2().slice(0, 0).toArray(); // [6, 6]
   * ```
   */
  fft2(this: Tensor, settings?: Fourier2Options): Tensor {
    return fourier2(this, settings, true, false);
  }

  /**
   * Undoes `fft2`.
   *
   * @example
   * ```ts
   * ones([2, 3, 2]).fft2().ifft2().slice(1, 2).toArray(); // [1.0, 1.0]
   * ```
   */
  ifft2(this: Tensor, settings?: Fourier2Options): Tensor {
    return fourier2(this, settings, true, true);
  }

  /**
   * The Fourier transform of real images, as `[..., height, width / 2 + 1, 2]`.
   *
   * @example
   * ```ts
   * ones([4, 6]).rfft2().shape; // [4, 4, 2]
   * ```
   */
  rfft2(this: Tensor, settings?: Fourier2Options): Tensor {
    return fourier2(this, settings, false, false);
  }

  /**
   * Undoes `rfft2`. `s` is needed for an image of odd width.
   *
   * @example
   * ```ts
   * ones([4, 5]).rfft2().irfft2({ s: [4, 5] }).shape; // [4, 5]
   * ```
   */
  irfft2(this: Tensor, settings?: Fourier2Options): Tensor {
    return fourier2(this, settings, false, true);
  }

  /**
   * Moves the zero frequency to the middle of `dims`, or of every dim. These are dims of the tensor itself, so
   * those of complex images are `[-3, -2]`. They must be given if the last dim may hold complex numbers.
   *
   * @example
   * ```ts
   * tensor([0, 1, 2, -2, -1]).fftShift().toArray(); // [-2, -1, 0, 1, 2]
   * ```
   */
  fftShift(this: Tensor, dims?: Optional<Dims>): Tensor {
    return result(core.fftShift(handle(this), optionalDimList(dims), 0));
  }

  /**
   * Undoes `fftShift`.
   *
   * @example
   * ```ts
   * tensor([-2, -1, 0, 1, 2]).ifftShift().toArray(); // [0, 1, 2, -2, -1]
   * ```
   */
  ifftShift(this: Tensor, dims?: Optional<Dims>): Tensor {
    return result(core.fftShift(handle(this), optionalDimList(dims), 1));
  }

  /**
   * Transforms of frames of `nFft` samples, as `[..., bin, frame, 2]`.
   *
   * @example
   * ```ts
   * zeros([16000]).stft(400, { hopLength: 160, window: hannWindow(400) }).shape; // [201, 101, 2]
   * ```
   */
  stft(this: Tensor, nFft: number, settings?: StftOptions): Tensor {
    const given = options(settings, ["hopLength", "window", "center", "padMode"]);
    return result(core.stft(handle(this), ...framingOf(nFft, given), enumerator(given.padMode, "padMode", PAD_MODES)));
  }

  /**
   * Undoes `stft`, or gives the signal whose frames are nearest to these. Every sample must lie under a window.
   *
   * @example
   * ```ts
   * tensor([1, 2, 3, 4, 5]).stft(4).istft(4).toArray(); // [1.0, 2.0, 3.0, 4.0, 5.0]
   * ```
   */
  istft(this: Tensor, nFft: number, settings?: IstftOptions): Tensor {
    const given = options(settings, ["hopLength", "window", "center", "length"]);
    return result(core.istft(handle(this), ...framingOf(nFft, given), optionalInteger(given.length, "length")));
  }
}
