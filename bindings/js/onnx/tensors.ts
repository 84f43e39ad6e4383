// Turns each encoding of a `TensorProto` into elements.
import { PbfReader } from "pbf";
import { arrayClassOf, bitsOf } from "../core/dtype.js";
import { expectWait } from "../core/residency.js";
import { isTensor, type Shape, slotOf, type Tensor } from "../core/tensor.js";
import { bytesInPlace, emptyTensor } from "../core/transfer.js";
import { allocate, checkShape, sizeOf, tensorNamed } from "../io/elements.js";
import type { Load } from "../io/load.js";
import { joined, type Reader } from "../io/reader.js";
import { malformed } from "../io/refusal.js";
import { type DataType, findDataType, INT64, requireDataType } from "./data-types.js";
import type { SparseTensorProto, TensorProto } from "./proto.js";
import { readLong, type Schema } from "./protobuf.js";

/** A tensor in the heap, or the bytes of one that is small enough to be part of the graph's description. */
export type Elements = Tensor | Uint8Array;

const MOST_SMALL_ELEMENTS = 64;

export interface Layout extends DataType {
  what: string;
  shape: Shape;
  /** How many bytes it has in a file. */
  storedBytes: number;
}

export const isExternal = (proto: TensorProto): boolean => proto.dataLocation === 1;

export function layoutOf({ name, dims, dataType, layout }: TensorProto): Layout {
  if (layout) return layout;
  const what = name ? tensorNamed(name) : "a constant";
  const { dtype, bits } = requireDataType(dataType, what);
  const shape = checkShape(dims ?? [], what);
  return { dtype, bits, what, shape, storedBytes: Math.ceil((sizeOf(shape) * bits) / 8) };
}

export function requireStoredBytes({ what, shape, storedBytes }: Layout, bytes: number): void {
  if (bytes !== storedBytes)
    malformed(`${what} of shape [${shape.join(", ")}] needs ${storedBytes} bytes, but has ${bytes}`);
}

/** Writes a piece of the stored bytes, which starts `offset` bytes in, to its place in `target`. */
function unpack(target: Uint8Array, piece: Uint8Array, offset: number, { dtype, bits }: DataType): void {
  if (dtype === "bool") {
    for (let i = 0; i < piece.length; i++) target[offset + i] = +(piece[i] !== 0);
  } else if (bits >= 8) {
    target.set(piece, offset);
  } else {
    // The first element lies in the lowest bits. Writes past the end, of the last byte's padding, do nothing.
    const mask = dtype === "int8" ? -1 : (1 << bits) - 1;
    for (let i = 0, at = (offset * 8) / bits; i < piece.length; i++)
      for (let shift = 32 - bits; shift >= 24; shift -= bits)
        target[at++] = ((piece[i] << shift) >> (32 - bits)) & mask;
  }
}

/** A download may not say how long it is, and a weight that was parked meanwhile would be in memory twice. */
const holdForLoad = (tensor: Tensor): void => expectWait(slotOf(tensor), Infinity);

/** Streams the next bytes straight into a new tensor. */
export async function pourTensor(load: Load, reader: Reader, layout: Layout): Promise<Tensor> {
  const { what, shape, dtype, storedBytes } = layout;
  const tensor = await allocate(load, reader, what, storedBytes, () => emptyTensor(shape, dtype));
  holdForLoad(tensor);
  await reader.pour(storedBytes, what, (piece, offset) =>
    load.run(() => unpack(bytesInPlace(tensor), piece, offset, layout)),
  );
  return tensor;
}

/** Each varint holds an element, or a byte of packed ones, or the bits of a 16-bit float. */
function fromVarints(varints: Uint8Array, layout: Layout): Uint8Array {
  const width = Math.ceil(layout.bits / 8);
  let count = 0;
  for (let i = 0; i < varints.length; i++) if (varints[i] < 128) count++;
  requireStoredBytes(layout, count * width);
  const pbf = new PbfReader(varints);
  const values = new (arrayClassOf(`uint${8 * width}` as "uint8"))(count);
  for (let i = 0; i < count; i++) values[i] = width === 8 ? BigInt(readLong(pbf)) : pbf.readVarint(true);
  return new Uint8Array(values.buffer);
}

/** New elements, which `fill` writes. */
function makeElements(load: Load, { shape, dtype }: Layout, fill: (target: Uint8Array) => void): Elements {
  if (sizeOf(shape) <= MOST_SMALL_ELEMENTS) {
    const bytes = new Uint8Array((sizeOf(shape) * bitsOf(dtype)) / 8);
    fill(bytes);
    return bytes;
  }
  const tensor = load.make(() => emptyTensor(shape, dtype));
  holdForLoad(tensor);
  load.run(() => fill(bytesInPlace(tensor)));
  return tensor;
}

/** Sets `elements` from a tensor's own data. One whose type is not supported is refused only if it is used. */
function decodeElements(load: Load, proto: TensorProto): void {
  const { bytes = [], varints, elements } = proto;
  proto.bytes = proto.varints = undefined;
  if (isExternal(proto) || !findDataType(proto.dataType)) return;
  const layout = layoutOf(proto);
  proto.layout = layout;
  if (isTensor(elements)) {
    if (`${elements.dtype} ${elements.shape}` === `${layout.dtype} ${layout.shape}`) return;
    malformed(`${layout.what} changes its shape or type after its data`);
  }
  const chunks = varints ?? bytes;
  const whole = chunks.length === 1 ? chunks[0] : joined(chunks);
  const stored = varints ? fromVarints(whole, layout) : whole;
  requireStoredBytes(layout, stored.length);
  proto.elements = makeElements(load, layout, (target) => unpack(target, stored, 0, layout));
}

/** Reads tensors as they arrive, and lists them in `stored`. */
export const tensorHooks = (load: Load, reader: Reader, stored: TensorProto[]): Omit<Schema, "fields"> => ({
  finish(proto) {
    stored.push(proto);
    decodeElements(load, proto);
  },
  // Writers put the shape and type first. Where one has not, the data waits in memory for them.
  async pour(proto: TensorProto, name, length) {
    if (name !== "bytes" || proto.bytes || !findDataType(proto.dataType)) return false;
    const layout = layoutOf(proto);
    if (layout.storedBytes !== length) return false;
    proto.elements = await pourTensor(load, reader, layout);
    return true;
  },
});

/** A copy of the bytes of a tensor that has its elements. */
function bytesOf(load: Load, { elements = new Uint8Array(0) }: TensorProto): Uint8Array {
  return isTensor(elements) ? load.run(() => bytesInPlace(elements).slice()) : elements;
}

/** A tensor that has its elements, in the heap. */
export function tensorOf(load: Load, proto: TensorProto): Tensor {
  const { elements } = proto;
  if (isTensor(elements)) return elements;
  const { shape, dtype } = layoutOf(proto);
  const tensor = load.make(() => emptyTensor(shape, dtype));
  load.run(() => bytesInPlace(tensor).set(elements ?? []));
  return tensor;
}

/** The dense form of a sparse tensor, still without elements. */
export const denseProto = ({ values, dims }: SparseTensorProto): TensorProto => ({
  name: values?.name,
  dataType: values?.dataType,
  dims,
});

/** The elements of that dense form. Indices are positions in it, or rows of coordinates. */
export function scatterSparse(load: Load, sparse: SparseTensorProto): Elements {
  const { values = {}, indices = {} } = sparse;
  const layout = layoutOf(denseProto(sparse));
  const { what, shape } = layout;
  const width = bitsOf(layout.dtype) / 8;
  const source = bytesOf(load, values);
  const count = source.length / width;
  const sizes = indices.dims?.length === 2 ? shape : [sizeOf(shape)];
  const places = indices.dataType === INT64 ? new BigInt64Array(bytesOf(load, indices).buffer) : [];
  if (places.length !== count * sizes.length) malformed(`${what} needs int64 indices for its ${count} values`);
  return makeElements(load, layout, (target) => {
    target.fill(0);
    for (let i = 0; i < count; i++) {
      const position = sizes.reduce((before, size, dim) => {
        const place = Number(places[i * sizes.length + dim]);
        return place >= 0 && place < size
          ? before * size + place
          : malformed(`${what} has the index ${place}, which is out of range`);
      }, 0);
      target.set(source.subarray(i * width, (i + 1) * width), position * width);
    }
  });
}
