import type { Options } from "../core/arguments.js";
import type { AdaptiveSize, Padding } from "../methods/pooling.js";
import { Lambda } from "./lambda.js";
import { withDefaults } from "./settings.js";

/** One size for every spatial dim, or one for each. */
export type Sizes = number | readonly number[];

/** The stride defaults to the kernel's size. */
export type MaxPoolOptions = Options<{ stride: Sizes; padding: Padding; dilation: Sizes; ceilMode: boolean }>;
/** The stride defaults to the kernel's size. */
export type AvgPoolOptions = Options<{
  stride: Sizes;
  padding: Padding;
  dilation: Sizes;
  ceilMode: boolean;
  countIncludePad: boolean;
}>;

const WINDOW = { stride: undefined, padding: undefined, dilation: undefined, ceilMode: false };

const maxPooling = (owner: string, settings: MaxPoolOptions) =>
  withDefaults<NonNullable<MaxPoolOptions>>(owner, settings, WINDOW);
const avgPooling = (owner: string, settings: AvgPoolOptions) =>
  withDefaults<NonNullable<AvgPoolOptions>>(owner, settings, { ...WINDOW, countIncludePad: true });

/**
 * The largest value of each window of a sequence.
 *
 * @example
 * ```ts
 * new nn.MaxPool1d(2).forward(ones([1, 3, 4])).shape; // [1, 3, 2]
 * ```
 */
export class MaxPool1d extends Lambda {
  static override name = "MaxPool1d";

  constructor(kernelSize: Sizes, settings?: MaxPoolOptions) {
    const chosen = maxPooling("MaxPool1d", settings);
    super((x) => x.maxPool1d(kernelSize, chosen));
  }
}

/**
 * The largest value of each window of an image.
 *
 * @example
 * ```ts
 * new nn.MaxPool2d(2).forward(ones([1, 3, 4, 4])).shape; // [1, 3, 2, 2]
 * ```
 */
export class MaxPool2d extends Lambda {
  static override name = "MaxPool2d";

  constructor(kernelSize: Sizes, settings?: MaxPoolOptions) {
    const chosen = maxPooling("MaxPool2d", settings);
    super((x) => x.maxPool2d(kernelSize, chosen));
  }
}

/**
 * The largest value of each window of a volume.
 *
 * @example
 * ```ts
 * new nn.MaxPool3d(2).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 3, 2, 2, 2]
 * ```
 */
export class MaxPool3d extends Lambda {
  static override name = "MaxPool3d";

  constructor(kernelSize: Sizes, settings?: MaxPoolOptions) {
    const chosen = maxPooling("MaxPool3d", settings);
    super((x) => x.maxPool3d(kernelSize, chosen));
  }
}

/**
 * The mean of each window of a sequence.
 *
 * @example
 * ```ts
 * new nn.AvgPool1d(2).forward(ones([1, 3, 4])).shape; // [1, 3, 2]
 * ```
 */
export class AvgPool1d extends Lambda {
  static override name = "AvgPool1d";

  constructor(kernelSize: Sizes, settings?: AvgPoolOptions) {
    const chosen = avgPooling("AvgPool1d", settings);
    super((x) => x.avgPool1d(kernelSize, chosen));
  }
}

/**
 * The mean of each window of an image.
 *
 * @example
 * ```ts
 * new nn.AvgPool2d(2).forward(ones([1, 3, 4, 4])).shape; // [1, 3, 2, 2]
 * ```
 */
export class AvgPool2d extends Lambda {
  static override name = "AvgPool2d";

  constructor(kernelSize: Sizes, settings?: AvgPoolOptions) {
    const chosen = avgPooling("AvgPool2d", settings);
    super((x) => x.avgPool2d(kernelSize, chosen));
  }
}

/**
 * The mean of each window of a volume.
 *
 * @example
 * ```ts
 * new nn.AvgPool3d(2).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 3, 2, 2, 2]
 * ```
 */
export class AvgPool3d extends Lambda {
  static override name = "AvgPool3d";

  constructor(kernelSize: Sizes, settings?: AvgPoolOptions) {
    const chosen = avgPooling("AvgPool3d", settings);
    super((x) => x.avgPool3d(kernelSize, chosen));
  }
}

/**
 * Mean pooling of a sequence to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveAvgPool1d(1).forward(ones([1, 3, 4])).shape; // [1, 3, 1]
 * ```
 */
export class AdaptiveAvgPool1d extends Lambda {
  static override name = "AdaptiveAvgPool1d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveAvgPool1d(outputSize));
  }
}

/**
 * Mean pooling of an image to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveAvgPool2d(1).forward(ones([1, 3, 4, 4])).shape; // [1, 3, 1, 1]
 * ```
 */
export class AdaptiveAvgPool2d extends Lambda {
  static override name = "AdaptiveAvgPool2d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveAvgPool2d(outputSize));
  }
}

/**
 * Mean pooling of a volume to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveAvgPool3d(1).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 3, 1, 1, 1]
 * ```
 */
export class AdaptiveAvgPool3d extends Lambda {
  static override name = "AdaptiveAvgPool3d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveAvgPool3d(outputSize));
  }
}

/**
 * Max pooling of a sequence to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveMaxPool1d(1).forward(ones([1, 3, 4])).shape; // [1, 3, 1]
 * ```
 */
export class AdaptiveMaxPool1d extends Lambda {
  static override name = "AdaptiveMaxPool1d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveMaxPool1d(outputSize));
  }
}

/**
 * Max pooling of an image to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveMaxPool2d(1).forward(ones([1, 3, 4, 4])).shape; // [1, 3, 1, 1]
 * ```
 */
export class AdaptiveMaxPool2d extends Lambda {
  static override name = "AdaptiveMaxPool2d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveMaxPool2d(outputSize));
  }
}

/**
 * Max pooling of a volume to a given size.
 *
 * @example
 * ```ts
 * new nn.AdaptiveMaxPool3d(1).forward(ones([1, 3, 4, 4, 4])).shape; // [1, 3, 1, 1, 1]
 * ```
 */
export class AdaptiveMaxPool3d extends Lambda {
  static override name = "AdaptiveMaxPool3d";

  constructor(outputSize: AdaptiveSize) {
    super((x) => x.adaptiveMaxPool3d(outputSize));
  }
}
