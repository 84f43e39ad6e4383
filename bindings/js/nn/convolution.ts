import type { Options } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import type { Padding } from "../methods/pooling.js";
import { byFanIn } from "./initial.js";
import { Module } from "./module.js";
import type { Sizes } from "./pooling.js";
import { fieldsOf } from "./registry.js";
import { inputOf, paddingPairs, perDim, requireCounts, requireThat, withDefaults } from "./settings.js";

interface Shared {
  stride: Sizes;
  dilation: Sizes;
  groups: number;
  bias: boolean;
}

const PADDING_MODES = ["zeros", "reflect", "replicate", "circular"] as const;

/** `padding: "same"` keeps the size, and needs a stride of 1. */
export type ConvOptions = Options<
  Shared & { padding: Padding | "same" | "valid"; paddingMode: (typeof PADDING_MODES)[number] }
>;
/** `outputPadding` adds to one side of the output. */
export type ConvTransposeOptions = Options<Shared & { padding: Padding; outputPadding: Sizes }>;

const DEFAULTS = { stride: undefined, padding: undefined, dilation: undefined, groups: 1, bias: true };

abstract class Convolution extends Module {
  weight: Tensor;
  bias: Tensor | undefined;
  protected readonly geometry: { stride: number[]; dilation: number[]; groups: number };

  constructor(
    owner: string,
    inChannels: number,
    outChannels: number,
    kernel: number[],
    chosen: NonNullable<Options<Shared>>,
  ) {
    super();
    const groups = chosen.groups ?? 1;
    requireCounts(owner, { inChannels, outChannels, groups });
    const divides = inChannels % groups === 0 && outChannels % groups === 0;
    requireThat(owner, divides, "groups", `a divisor of ${inChannels} and ${outChannels}`, groups);
    this.geometry = {
      stride: perDim(owner, "stride", chosen.stride ?? 1, kernel.length),
      dilation: perDim(owner, "dilation", chosen.dilation ?? 1, kernel.length),
      groups,
    };
    const [first, second] = this.outputDim === 0 ? [outChannels, inChannels] : [inChannels, outChannels];
    const fanIn = kernel.reduce((product, size) => product * size, second / groups);
    this.weight = byFanIn([first, second / groups, ...kernel], fanIn);
    if (chosen.bias) this.bias = byFanIn([outChannels], fanIn);
  }
}

type Arguments<Settings> = [inChannels: number, outChannels: number, kernelSize: Sizes, settings?: Settings];

abstract class Conv extends Convolution {
  readonly #op;
  /** What the convolution cannot pad by itself. */
  readonly #border: { pairs: [number, number][]; mode: "reflect" | "replicate" | "circular" } | undefined;
  readonly #padding: Padding = 0;

  constructor(dims: 1 | 2 | 3, [inChannels, outChannels, kernelSize, settings]: Arguments<ConvOptions>) {
    const owner = `Conv${dims}d`;
    const chosen = withDefaults<NonNullable<ConvOptions>>(owner, settings, { ...DEFAULTS, paddingMode: undefined });
    const kernel = perDim(owner, "kernelSize", kernelSize, dims);
    super(owner, inChannels, outChannels, kernel, chosen);
    this.#op = `conv${dims}d` as const;

    const { padding } = chosen;
    const { stride, dilation } = this.geometry;
    const mode = chosen.paddingMode ?? "zeros";
    requireThat(owner, PADDING_MODES.includes(mode), "paddingMode", `one of ${PADDING_MODES.join(", ")}`, mode);
    requireThat(
      owner,
      padding !== "same" || Math.max(...stride) === 1,
      "stride",
      '1 for padding "same"',
      chosen.stride,
    );
    const halves = kernel.map((size, dim) => (dilation[dim] * (size - 1)) / 2);
    const same = halves.map((half) => [Math.floor(half), Math.ceil(half)]);
    const pairs = paddingPairs(owner, padding === "same" ? same : padding === "valid" ? 0 : (padding ?? 0), dims);
    if (mode === "zeros") this.#padding = pairs;
    else this.#border = { pairs, mode };
  }

  protected override get outputDim() {
    return 0 as const;
  }

  override forward(x: Tensor): Tensor {
    const border = this.#border;
    const padded = border ? inputOf(x).pad(border.pairs, { mode: border.mode }) : inputOf(x);
    const { weight, bias } = fieldsOf(this);
    return padded[this.#op](weight, { ...this.geometry, padding: this.#padding, bias });
  }
}

abstract class ConvTranspose extends Convolution {
  readonly #op;
  readonly #paddings;

  constructor(dims: 1 | 2 | 3, [inChannels, outChannels, kernelSize, settings]: Arguments<ConvTransposeOptions>) {
    const owner = `ConvTranspose${dims}d`;
    const chosen = withDefaults<NonNullable<ConvTransposeOptions>>(owner, settings, {
      ...DEFAULTS,
      outputPadding: undefined,
    });
    super(owner, inChannels, outChannels, perDim(owner, "kernelSize", kernelSize, dims), chosen);
    this.#op = `convTranspose${dims}d` as const;
    this.#paddings = {
      padding: paddingPairs(owner, chosen.padding ?? 0, dims),
      outputPadding: perDim(owner, "outputPadding", chosen.outputPadding ?? 0, dims, 0),
    };
  }

  protected override get outputDim() {
    return 1 as const;
  }

  override forward(x: Tensor): Tensor {
    const { weight, bias } = fieldsOf(this);
    return inputOf(x)[this.#op](weight, { ...this.geometry, ...this.#paddings, bias });
  }
}

/**
 * A convolution over a sequence.
 *
 * @example
 * ```ts
 * new nn.Conv1d(3, 8, 3).forward(ones([1, 3, 4])).shape; // [1, 8, 2]
 * ```
 */
export class Conv1d extends Conv {
  static override name = "Conv1d";

  constructor(...args: Arguments<ConvOptions>) {
    super(1, args);
  }
}

/**
 * A convolution over an image.
 *
 * @example
 * ```ts
 * new nn.Conv2d(3, 8, 3).forward(ones([1, 3, 4, 4])).shape; // [1, 8, 2, 2]
 * ```
 */
export class Conv2d extends Conv {
  static override name = "Conv2d";

  constructor(...args: Arguments<ConvOptions>) {
    super(2, args);
  }
}

/**
 * A convolution over a volume.
 *
 * @example
 * ```ts
 * new nn.Conv3d(3, 8, 3).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 8, 2, 2, 2]
 * ```
 */
export class Conv3d extends Conv {
  static override name = "Conv3d";

  constructor(...args: Arguments<ConvOptions>) {
    super(3, args);
  }
}

/**
 * A transposed convolution over a sequence.
 *
 * @example
 * ```ts
 * new nn.ConvTranspose1d(3, 8, 3).forward(ones([1, 3, 4])).shape; // [1, 8, 6]
 * ```
 */
export class ConvTranspose1d extends ConvTranspose {
  static override name = "ConvTranspose1d";

  constructor(...args: Arguments<ConvTransposeOptions>) {
    super(1, args);
  }
}

/**
 * A transposed convolution over an image.
 *
 * @example
 * ```ts
 * new nn.ConvTranspose2d(3, 8, 3).forward(ones([1, 3, 4, 4])).shape; // [1, 8, 6, 6]
 * ```
 */
export class ConvTranspose2d extends ConvTranspose {
  static override name = "ConvTranspose2d";

  constructor(...args: Arguments<ConvTransposeOptions>) {
    super(2, args);
  }
}

/**
 * A transposed convolution over a volume.
 *
 * @example
 * ```ts
 * new nn.ConvTranspose3d(3, 8, 3).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 8, 6, 6, 6]
 * ```
 */
export class ConvTranspose3d extends ConvTranspose {
  static override name = "ConvTranspose3d";

  constructor(...args: Arguments<ConvTransposeOptions>) {
    super(3, args);
  }
}
