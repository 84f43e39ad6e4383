import { GridMode, GridPadding, Interpolation } from "#boundary";
import { writeList } from "../core/area.js";
import { enumerator, flag, type Options, optionalDimList, options, real, tensorHandle } from "../core/arguments.js";
import { ArgumentError } from "../core/errors.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { core, refuse } from "../core/wasm.js";
import type { PerDim } from "./pooling.js";

const MODES = {
  nearest: Interpolation.Nearest,
  "nearest-exact": Interpolation.NearestExact,
  area: Interpolation.Area,
  linear: Interpolation.Linear,
  bilinear: Interpolation.Bilinear,
  trilinear: Interpolation.Trilinear,
  bicubic: Interpolation.Bicubic,
};
const GRID_MODES = { bilinear: GridMode.Linear, nearest: GridMode.Nearest, bicubic: GridMode.Cubic };
const GRID_PADDINGS = { zeros: GridPadding.Zeros, border: GridPadding.Border, reflection: GridPadding.Reflection };

/**
 * Give either `size` or `scaleFactor`. `alignCorners` lines up the centers of the corner pixels rather than their
 * edges. `antialias` widens the filter when shrinking, as image libraries do.
 */
export type InterpolateOptions = Options<{
  size: PerDim;
  scaleFactor: PerDim;
  mode: keyof typeof MODES;
  alignCorners: boolean;
  antialias: boolean;
}>;

/** `paddingMode` says what lies outside the image. With `alignCorners`, -1 and 1 are the corner pixels' centers. */
export type GridSampleOptions = Options<{
  mode: keyof typeof GRID_MODES;
  paddingMode: keyof typeof GRID_PADDINGS;
  alignCorners: boolean;
}>;

declare module "../core/tensor.js" {
  interface Tensor extends ResampleMethods {}
}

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
        enumerator(given.mode, "mode", MODES),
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
        enumerator(mode, "mode", GRID_MODES),
        enumerator(paddingMode, "paddingMode", GRID_PADDINGS),
        flag(alignCorners, "alignCorners"),
      ),
    );
  }
}
