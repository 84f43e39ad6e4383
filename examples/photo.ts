import sharp from "sharp";
import { type Tensor, tensor } from "smolder-tensor";

/** A photo the right way up, scaled and cut to a square as a classifier wants it: `uint8`, `[side, side, 3]`. */
export async function readPhoto(
  path: string,
  { resizeTo, cropTo, interpolation }: { resizeTo: number; cropTo: number; interpolation?: string },
): Promise<Tensor> {
  const margin = Math.round((resizeTo - cropTo) / 2);
  const pixels = await sharp(path)
    .autoOrient()
    .flatten({ background: "white" })
    .resize(resizeTo, resizeTo, { fit: "cover", kernel: interpolation === "bilinear" ? "linear" : "cubic" })
    .extract({ left: margin, top: margin, width: cropTo, height: cropTo })
    .toColourspace("srgb")
    .raw()
    .toBuffer()
    .catch((error: Error) => {
      throw new Error(`cannot read the photo ${path}: ${error.message}`);
    });
  return tensor(pixels, { shape: [cropTo, cropTo, 3] });
}
