// GGUF's quantized types. Their blocks are taken apart into codes, scales and offsets, which stand for exactly
// the same values. Codes of 5 and 6 bits are kept in 8.
import { shapeList } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { FormatError } from "../core/errors.js";
import { MODES } from "../core/scheme.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Shape, type Tensor } from "../core/tensor.js";
import { upload } from "../core/transfer.js";
import { checked, core, refuse } from "../core/wasm.js";

/** Reads from the block that starts at byte `at`. */
type Field = (data: DataView, at: number, index: number) => number;

interface BlockType {
  /** The elements and the bytes of a block. */
  length: number;
  bytes: number;
  bits: 8 | 4;
  /** The elements that share a scale. */
  group: number;
  /** The unsigned codes of 4 elements from `index` on, one to a byte. */
  codes: Field;
  /** The unsigned code that stands for zero, unless there are offsets. */
  zero?: number;
  scale: Field;
  offset?: Field;
}

const EACH_BYTE = 0x01010101;
const HALF_STEPS = Float32Array.from({ length: 32 }, (_, exponent) => 2 ** (Math.max(exponent, 1) - 25));

function half(data: DataView, at: number): number {
  const bits = data.getUint16(at, true);
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const finite = (exponent > 0 ? fraction + 1024 : fraction) * HALF_STEPS[exponent];
  const size = exponent < 31 ? finite : fraction > 0 ? NaN : Infinity;
  return bits >> 15 ? -size : size;
}

/** `width` bits, from bit `shift` on, of each of 4 bytes. */
const bitsOf = (data: DataView, at: number, shift: number, width: number): number =>
  (data.getInt32(at, true) >> shift) & (((1 << width) - 1) * EACH_BYTE);

/** Runs of `2 ** log` bytes hold that many elements in their low nibbles, and as many again in the high ones. */
const nibbles = (data: DataView, at: number, index: number, log: number): number =>
  bitsOf(data, at + ((index >> (log + 1)) << log) + (index & ((1 << log) - 1)), ((index >> log) & 1) * 4, 4);

/** 32 fifth bits, and then the nibbles. The product spreads 4 bits over 4 bytes. */
const fiveBits = (data: DataView, at: number, index: number): number =>
  nibbles(data, at + 4, index, 4) | ((((data.getInt32(at, true) >> index) & 15) * 0x2040810) & (16 * EACH_BYTE));

/** Of a block's 8 scales (`part` 0) and 8 minimums (1), the last 4 keep their top bits above the first 4. */
function sixBits(data: DataView, at: number, group: number, part: number): number {
  const first = data.getUint8(at + 4 + 4 * part + (group & 3));
  return group < 4 ? first & 63 : ((data.getUint8(at + 8 + group) >> (4 * part)) & 15) | ((first >> 6) << 4);
}

const SMALL = { length: 32, group: 32, scale: half };
const secondHalf: Field = (data, at) => half(data, at + 2);
const LARGE: Omit<BlockType, "bytes" | "bits" | "codes"> = {
  length: 256,
  group: 32,
  scale: (data, at, group) => half(data, at) * sixBits(data, at, group, 0),
  offset: (data, at, group) => -half(data, at + 2) * sixBits(data, at, group, 1),
};

export const GGUF_BLOCKS: Readonly<Record<string, BlockType>> = {
  Q8_0: {
    ...SMALL,
    bytes: 34,
    bits: 8,
    zero: 128,
    codes: (data, at, i) => data.getInt32(at + 2 + i, true) ^ (128 * EACH_BYTE),
  },
  Q4_0: { ...SMALL, bytes: 18, bits: 4, zero: 8, codes: (data, at, i) => nibbles(data, at + 2, i, 4) },
  Q4_1: { ...SMALL, bytes: 20, bits: 4, offset: secondHalf, codes: (data, at, i) => nibbles(data, at + 4, i, 4) },
  Q5_0: { ...SMALL, bytes: 22, bits: 8, zero: 16, codes: (data, at, i) => fiveBits(data, at + 2, i) },
  Q5_1: { ...SMALL, bytes: 24, bits: 8, offset: secondHalf, codes: (data, at, i) => fiveBits(data, at + 4, i) },
  Q4_K: { ...LARGE, bytes: 144, bits: 4, codes: (data, at, i) => nibbles(data, at + 16, i, 5) },
  Q5_K: {
    ...LARGE,
    bytes: 176,
    bits: 8,
    codes: (data, at, i) => nibbles(data, at + 48, i, 5) | (bitsOf(data, at + 16 + (i & 31), i >> 5, 1) << 4),
  },
  Q6_K: {
    length: 256,
    bytes: 210,
    bits: 8,
    group: 16,
    zero: 32,
    scale: (data, at, group) => half(data, at + 208) * data.getInt8(at + 192 + group),
    codes: (data, at, i) =>
      nibbles(data, at, i, 6) | (bitsOf(data, at + 128 + (i >> 7) * 32 + (i & 31), (i >> 4) & 6, 2) << 4),
  },
};

/** The elements that are taken apart at a time. */
const PIECE = 1 << 16;
/** For a piece's codes, scales and offsets. It is kept, since garbage would add to the peak of a load. */
let room: [Int32Array, Float32Array, Float32Array] | undefined;

/** A tensor that `writeGguf` is still to fill. `name` is a key of `GGUF_BLOCKS`. */
export function emptyGguf(name: string, shape: Shape): Tensor {
  const { length, bits, group, offset } = GGUF_BLOCKS[name];
  return during("loadGguf", () => {
    if ((shape.at(-1) ?? 1) % length !== 0) {
      refuse(FormatError, `the last size of a ${name} tensor must be a multiple of ${length}, unlike in [${shape}]`);
    }
    return result(
      core.emptyQuantized(shapeList(shape), bits, MODES.indexOf(offset ? "offset" : "symmetric"), -1, group),
    );
  });
}

/** Fills in whole blocks, from the tensor's block number `firstBlock` on. `bytes` must not lie in the heap. */
export function writeGguf(tensor: Tensor, name: string, firstBlock: number, bytes: Uint8Array): void {
  const type = GGUF_BLOCKS[name];
  const { length, group, codes: codesAt, scale, offset, zero = 1 << (type.bits - 1) } = type;
  // Each byte is lifted to 128 for zero, which cannot carry, and then has its sign bit flipped.
  const lift = (128 - zero) * EACH_BYTE;
  const data = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const blocks = bytes.length / type.bytes;
  const most = PIECE / length;
  room ??= [new Int32Array(PIECE / 4), new Float32Array(PIECE / 16), new Float32Array(PIECE / 16)];
  const [codes, scales, offsets] = room;
  for (let first = 0; first < blocks; first += most) {
    let words = 0;
    let groups = 0;
    for (let at = first * type.bytes; at < bytes.length && words < codes.length; at += type.bytes) {
      for (let i = 0; i < length; i += 4) codes[words++] = (codesAt(data, at, i) + lift) ^ (128 * EACH_BYTE);
      for (let i = 0; i < length / group; i++) {
        if (offset) offsets[groups] = offset(data, at, i);
        scales[groups++] = scale(data, at, i);
      }
    }
    const write = () => {
      const start = (firstBlock + first) * length;
      const elements = upload(new Int8Array(codes.buffer, 0, 4 * words), [4 * words], "int8");
      const tables = [scales, offsets].map((table) => upload(table.subarray(0, groups), [groups], "float32"));
      checked(core.writeCodes(handle(tensor), start, handle(elements)));
      checked(core.writeGroups(handle(tensor), start / group, handle(tables[0]), handle(tables[1])));
    };
    during("loadGguf", () => scoped("loadGguf", write));
  }
}
