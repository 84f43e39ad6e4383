import type { Options } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import { Lambda } from "./lambda.js";
import { withDefaultsOrNumber } from "./settings.js";

/**
 * Gives its input back.
 *
 * @example
 * ```ts
 * new nn.Identity().forward(tensor([1, 2])).toArray(); // [1, 2]
 * ```
 */
export class Identity extends Lambda {
  static override name = "Identity";

  constructor() {
    super((x) => x);
  }
}

/**
 * Merges dims: by default, all but the first.
 *
 * @example
 * ```ts
 * new nn.Flatten().forward(ones([2, 3, 4])).shape; // [2, 12]
 * ```
 */
export class Flatten extends Lambda {
  static override name = "Flatten";

  constructor(settings?: number | Options<{ startDim: number; endDim: number }>) {
    const { startDim, endDim } = withDefaultsOrNumber("Flatten", settings, { startDim: 1, endDim: -1 });
    super((x) => x.flatten(startDim, endDim));
  }
}

/**
 * Splits one dim into several.
 *
 * @example
 * ```ts
 * new nn.Unflatten(1, [3, 4]).forward(ones([2, 12])).shape; // [2, 3, 4]
 * ```
 */
export class Unflatten extends Lambda {
  static override name = "Unflatten";

  constructor(dim: number, sizes: readonly number[]) {
    super((x) => {
      const last = x.moveDim(dim, -1);
      const before = x.shape.slice(0, dim);
      return x.reshape([...before, ...sizes, ...last.shape.slice(before.length, -1)]);
    });
  }
}

/**
 * Resizes images or sequences, with the options of `interpolate`.
 *
 * @example
 * ```ts
 * new nn.Upsample({ scaleFactor: 2 }).forward(ones([1, 1, 2, 3])).shape; // [1, 1, 4, 6]
 * ```
 */
export class Upsample extends Lambda {
  static override name = "Upsample";

  constructor(settings: Parameters<Tensor["interpolate"]>[0]) {
    super((x) => x.interpolate(settings));
  }
}
