import lighthouse from "../lighthouse.svg";
import { Problem } from "./problem.js";

export interface Picture {
  name: string;
  image: HTMLImageElement;
}

/** The file's picture, or else the sample. An `img` turns a photo upright, and runs no script of an SVG. */
export async function openPicture(file?: File): Promise<Picture> {
  const image = new Image();
  const name = file?.name ?? "A drawing of a lighthouse";
  image.src = file ? URL.createObjectURL(file) : lighthouse;
  try {
    await image.decode();
    return { name, image };
  } catch {
    throw new Problem(`“${name}” is not a picture that this browser can read. Try a JPEG, PNG or WebP file.`);
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/** The middle of a picture, once it is scaled, on white. */
export function pixelsOf({ image }: Picture, scale: number, side?: number): ImageData {
  const [width, height] = [image.width, image.height].map((length) => Math.max(1, Math.round(length * scale)));
  const canvas = new OffscreenCanvas(side ?? width, side ?? height);
  const context = canvas.getContext("2d", { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, (canvas.width - width) >> 1, (canvas.height - height) >> 1, width, height);
  return context.getImageData(0, 0, canvas.width, canvas.height);
}
