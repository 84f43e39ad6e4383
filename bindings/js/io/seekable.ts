/// <reference lib="es2024.arraybuffer" />
// Random access to any source, for a format whose table of contents comes last.
import { joined, Reader } from "./reader.js";
import type { ReadAt, Stream } from "./source.js";

export interface Seekable {
  size: number;
  /** Good only until `reader` is first used. */
  readAt: ReadAt;
  /** At the first byte. */
  reader: Reader;
}

const BLOCK_BYTES = 1 << 20;

/** A source that cannot seek is gathered in blocks, each of which is let go as soon as `reader` has passed it. */
export async function seekable(reader: Reader, { readAt, size }: Stream): Promise<Seekable> {
  if (readAt && size !== undefined) return { size, readAt, reader };
  const blocks: Uint8Array<ArrayBuffer>[] = [];
  for (let piece = await reader.some(BLOCK_BYTES); piece.length > 0; ) {
    const offset = (reader.position - piece.length) % BLOCK_BYTES;
    if (offset === 0) blocks.push(new Uint8Array(new ArrayBuffer(BLOCK_BYTES, { maxByteLength: BLOCK_BYTES })));
    blocks[blocks.length - 1].set(piece, offset);
    piece = await reader.some(BLOCK_BYTES - (reader.position % BLOCK_BYTES));
  }
  const { position: length } = reader;
  const chunk = new Uint8Array(BLOCK_BYTES);
  let passed = 0;
  async function next() {
    const block = blocks.shift();
    if (!block) return undefined;
    chunk.set(block);
    // Left to the collector, the blocks would outlast the load and double its peak. Older engines cannot shrink one.
    block.buffer.resize?.(0);
    return chunk.subarray(0, Math.min(BLOCK_BYTES, length - BLOCK_BYTES * passed++));
  }
  return {
    size: length,
    async readAt(start, count) {
      const touched = blocks.slice(Math.floor(start / BLOCK_BYTES), Math.ceil((start + count) / BLOCK_BYTES));
      return joined(touched).subarray(start % BLOCK_BYTES, (start % BLOCK_BYTES) + count);
    },
    reader: new Reader(next, length),
  };
}
