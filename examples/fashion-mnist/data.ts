// Fashion-MNIST (Zalando Research, MIT license), as it is published: four gzipped IDX files.
import { type Tensor, tensor } from "smolder-tensor";
import type { Examples } from "./model.js";

export const DATA_URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion";

/** Gives the gzipped bytes of a file, by its name. */
export type DataFiles = (name: string) => Promise<Response>;

const UNSIGNED_BYTES = 0x800;

/** IDX is a word with the type and the rank, a word for each size, all big-endian, and then the elements. */
async function readIdx(files: DataFiles, name: string, itemShape: number[]): Promise<Tensor> {
  const unzipped = (await files(name)).body?.pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unzipped).arrayBuffer().catch(() => {
    throw new Error(`${name} is not a whole gzip file`);
  });
  const start = 4 * (2 + itemShape.length);
  const count = (buffer.byteLength - start) / itemShape.reduce((product, size) => product * size, 1);
  const header = [UNSIGNED_BYTES + 1 + itemShape.length, count, ...itemShape];
  if (count < 1 || header.some((word, index) => new DataView(buffer).getUint32(4 * index) !== word)) {
    throw new Error(`${name} is not an IDX file of bytes with shape [${["count", ...itemShape].join(", ")}]`);
  }
  return tensor(new Uint8Array(buffer, start), { shape: [count, ...itemShape] });
}

/** The 60,000 examples to train on, or the 10,000 to test on. */
export async function loadExamples(files: DataFiles, part: "train" | "t10k"): Promise<Examples> {
  const images = await readIdx(files, `${part}-images-idx3-ubyte.gz`, [28, 28]);
  return { images: images.unsqueeze(1), labels: await readIdx(files, `${part}-labels-idx1-ubyte.gz`, []) };
}
