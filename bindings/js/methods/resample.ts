import { writeList } from "../core/area.js";
import { choice, flag, type Options, optionalDimList, options, real, tensorHandle } from "../core/arguments.js";
import { ArgumentError } from "../core/errors.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core, refuse } from "../core/wasm.js";
import type { PerDim } from "./pooling.js";

const MODES = ["nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic"] as const;
const GRID_MODES = ["bilinear", "nearest", "bicubic"] as const;
const GRID_PADDINGS = ["zeros", "border", "reflection"] as const;

/**
 * Give either `size` or `scaleFactor`. `alignCorners` lines up the centers of the corner pixels rather than their
 * edges. `antialias` widens the filter when shrinking, as image libraries do.
 */
export type InterpolateOptions = Options<{
  size: PerDim;
  scaleFactor: PerDim;
  mode: (typeof MODES)[number];
  alignCorners: boolean;
  antialias: boolean;
}>;

/** `paddingMode` says what lies outside the image. With `alignCorners`, -1 and 1 are the corner pixels' centers. */
export type GridSampleOptions = Options<{
  mode: (typeof GRID_MODES)[number];
  paddingMode: (typeof GRID_PADDINGS)[number];
  alignCorners: boolean;
}>;

export class ResampleMethods {
  /**
   * Resizes the one to three dims that follow `[batch, channels]`. The default mode is `"nearest"`.
   *
   * @example
   * ```ts
   * tensor([[[0, 4]]]).interpolate({ scaleFactor: 2, mode: "linear" }).toArray(); // [[[0, 1, 3, 4]]]
   * ```
   */
  interpolate(this: Tensor, settings: InterpolateOptions): Tensor {
    const given = options(settings, ["size", "scaleFactor", "mode", "alignCorners", "antialias"]);
    if ((given.size == null) === (given.scaleFactor == null))
      refuse(ArgumentError, "give exactly one of the options size and scaleFactor");
    const factors = [given.scaleFactor ?? []].flat().map((factor) => real(factor, "scaleFactor"));
    return result(
      core.interpolate(
        handle(this),
        optionalDimList(given.size, "size"),
        writeList(factors),
        choice(given.mode, "mode", MODES),
        flag(given.alignCorners, "alignCorners"),
        flag(given.antialias, "antialias"),
      ),
    );
  }

  /**
   * Reads `[batch, channels, height, width]` at the points of `grid`, which has shape `[batch, rows, columns, 2]`
   * and holds x and y from -1 to 1. A volume takes points of x, y and z.
   *
   * @example
   * ```ts
   * tensor([[[[1, 2], [3, 4]]]]).gridSample(tensor([[[[0, 0], [0.5, -0.5]]]])).toArray(); // [[[[2.5, 2]]]]
   * ```
   */
  gridSample(this: Tensor, grid: Tensor, settings?: GridSampleOptions): Tensor {
    const { mode, paddingMode, alignCorners } = options(settings, ["mode", "paddingMode", "alignCorners"]);
    return result(
      core.gridSample(
        handle(this),
        tensorHandle(grid, "grid"),
        choice(mode, "mode", GRID_MODES),
        choice(paddingMode, "paddingMode", GRID_PADDINGS),
        flag(alignCorners, "alignCorners"),
      ),
    );
  }
}
