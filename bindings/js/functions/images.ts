import { expected, integer, type Options, options, requireTensor } from "../core/arguments.js";
import { isInteger } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { DTypeError, ShapeError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";
import { tensor } from "./from-data.js";

/** RGBA bytes, row by row. A canvas's `ImageData` is one. */
export interface Pixels<Bytes = Uint8ClampedArray | Uint8Array> {
  width: number;
  height: number;
  data: Bytes;
}

/** ITU-R BT.601, as Pillow and torchvision use. */
const LUMA = [0.299, 0.587, 0.114, 0];

/**
 * A `uint8` tensor of `[height, width, channels]`: 3 channels by default, 4 with alpha, or 1 for gray.
 *
 * @example
 * ```ts
 * fromImage({ width: 1, height: 1, data: Uint8ClampedArray.of(9, 8, 7, 255) }).toArray(); // [[[9, 8, 7]]]
 * ```
 */
export const fromImage = entry("fromImage", (image: Pixels, settings?: Options<{ channels: 1 | 3 | 4 }>): Tensor => {
  const channels = options(settings, ["channels"]).channels ?? 3;
  if (![1, 3, 4].includes(channels)) expected("channels", "1, 3 or 4", channels);
  if (image?.data == null) expected("the image", "an ImageData, or { width, height, data } with RGBA bytes", image);
  const shape = [integer(image.height, "height"), integer(image.width, "width"), 4];
  return scoped("fromImage", () => {
    const rgba = tensor(image.data, { shape, dtype: "uint8" });
    if (channels === 1) return rgba.mul(tensor(LUMA)).sum(2, { keepDim: true }).add(0.5).cast("uint8");
    return rgba.narrow(2, 0, channels).contiguous();
  });
});

/**
 * The RGBA pixels of `[height, width]` or `[height, width, channels]`, with 1, 3 or 4 channels. Integers go
 * from 0 to 255, and floats from 0 to 1. Where there is an `ImageData` class, the result is one.
 *
 * @example
 * ```ts
 * [...toImage(tensor([[0.2]])).data]; // [51, 51, 51, 255]
 * ```
 */
export const toImage = entry("toImage", (image: Tensor): Pixels<Uint8ClampedArray<ArrayBuffer>> => {
  const { shape, dtype, rank } = requireTensor(image, "the image");
  const [height, width, channels = 1] = shape;
  if (rank < 2 || rank > 3 || ![1, 3, 4].includes(channels)) {
    refuse(ShapeError, `needs [height, width] or [height, width, 1, 3 or 4], but got [${shape.join(", ")}]`);
  }
  if (dtype === "bool") refuse(DTypeError, 'bool has no brightness; convert it with cast("float32")');
  const bytes = scoped("toImage", () => {
    const floats = () => image.cast("float32");
    const levels = dtype === "uint8" ? image : (isInteger(dtype) ? floats() : floats().mul(255).add(0.5)).cast("uint8");
    const colors = levels.reshape([height, width, channels]).expand([-1, -1, Math.max(channels, 3)]);
    return colors.pad([[0, channels === 4 ? 0 : 1]], { value: 255 }).data<Uint8Array<ArrayBuffer>>();
  });
  const data = new Uint8ClampedArray(bytes.buffer);
  return typeof ImageData === "function" && data.length > 0
    ? new ImageData(data, width, height)
    : { width, height, data };
});
