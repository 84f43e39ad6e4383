// Made-up data in the files of Fashion-MNIST.
import { gzipSync } from "node:zlib";

function idx(shape, valueAt) {
  const header = Buffer.from(Uint32Array.of(0x800 + shape.length, ...shape).buffer).swap32();
  const values = Uint8Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => valueAt(index));
  return gzipSync(Buffer.concat([header, values]));
}

/** Each class is a bright row of its own. */
export const stripedImages = idx([500, 28, 28], (index) =>
  Math.floor((index % 784) / 28) === 2 * (Math.floor(index / 784) % 10) ? 255 : 0,
);
export const stripedLabels = idx([500], (index) => index % 10);
