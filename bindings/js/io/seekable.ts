// Random access to any source, for a format whose table of contents comes last.
import { newFile } from "./elements.js";
import { joined, Reader } from "./reader.js";
import type { ReadAt, Stream } from "./source.js";

export interface Seekable {
  size: number;
  /** Good only until `reader` is first used. */
  readAt: ReadAt;
  /** At the first byte. */
  reader: Reader;
}

/** Large enough for an allocator to give a freed block back to the system. */
const BLOCK_BYTES = 1 << 20;

/** A source that cannot seek is gathered in blocks, each of which is let go as soon as `reader` has passed it. */
export async function seekable(reader: Reader, { readAt, size }: Stream): Promise<Seekable> {
  if (readAt && size !== undefined) return { size, readAt, reader };
  const blocks: Uint8Array[] = [];
  for (let piece = await reader.some(BLOCK_BYTES); piece.length > 0; ) {
    const offset = (reader.position - piece.length) % BLOCK_BYTES;
    if (offset === 0) blocks.push(newFile(BLOCK_BYTES));
    blocks[blocks.length - 1].set(piece, offset);
    piece = await reader.some(BLOCK_BYTES - (reader.position % BLOCK_BYTES));
  }
  const { position: length } = reader;
  if (length % BLOCK_BYTES > 0) blocks.push((blocks.pop() as Uint8Array).subarray(0, length % BLOCK_BYTES));
  return {
    size: length,
    async readAt(start, count) {
      const touched = blocks.slice(Math.floor(start / BLOCK_BYTES), Math.ceil((start + count) / BLOCK_BYTES));
      return joined(touched).subarray(start % BLOCK_BYTES, (start % BLOCK_BYTES) + count);
    },
    reader: new Reader(async () => blocks.shift(), length),
  };
}
