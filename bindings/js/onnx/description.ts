// Writes a model in the form that src/graph/serialize.h describes.
import { ABSENT_MARKER, NEW_MARKER } from "#boundary";
import { DTYPES, type PlainDType } from "../core/dtype.js";
import type { Shape } from "../core/tensor.js";
import { tooLarge } from "./limits.js";
import type { TensorProto } from "./proto.js";
import { layoutOf } from "./tensors.js";

/** A value of the graph. */
export interface Value {
  /** Its place in the description, once it has been written. */
  place?: number;
  /** Of the name of a constant or parameter, in the list of names. */
  nameIndex?: number;
  dtype?: PlainDType;
  /** A size is -1 if it is not known. */
  shape?: Shape;
  /** ONNX's code for its type, where the file tells. */
  dataType?: number;
  constant?: TensorProto;
}

const MOST_WORDS = 1 << 24;

export class Description {
  /** The constants that are not in the description itself. */
  readonly weights: TensorProto[] = [];
  private readonly weightPlaces = new Map<TensorProto, number>();
  private buffer = new Float64Array(1 << 12);
  private bytes = new Uint8Array(this.buffer.buffer);
  private length = 0;
  private valueCount = 0;

  get words(): Float64Array {
    return this.buffer.subarray(0, this.length);
  }

  get isFull(): boolean {
    return this.length >= MOST_WORDS;
  }

  /** Gives the word's place. */
  put(word: number): number {
    if (this.length === this.buffer.length) {
      if (this.isFull) tooLarge();
      const larger = new Float64Array(2 * this.length);
      larger.set(this.buffer);
      this.buffer = larger;
      this.bytes = new Uint8Array(larger.buffer);
    }
    this.buffer[this.length] = word;
    return this.length++;
  }

  /** Adds one to a count that was put earlier. */
  increment(place: number): void {
    this.buffer[place]++;
  }

  list(words: ArrayLike<number | bigint> = []): void {
    this.put(words.length);
    for (let i = 0; i < words.length; i++) this.put(Number(words[i]));
  }

  tensor(proto: TensorProto | undefined): void {
    if (!proto) return void this.put(ABSENT_MARKER);
    const { dtype, shape } = layoutOf(proto);
    const { elements } = proto;
    if (!(elements instanceof Uint8Array)) {
      if (!this.weightPlaces.has(proto)) this.weightPlaces.set(proto, this.weights.push(proto) - 1);
      return void this.put(this.weightPlaces.get(proto) ?? 0);
    }
    this.put(NEW_MARKER);
    this.put(DTYPES.indexOf(dtype));
    this.put(0);
    this.list(shape);
    const start = this.length;
    for (let left = elements.length; left > 0; left -= 8) this.put(0);
    this.bytes.set(elements, 8 * start);
  }

  values(values: readonly (Value | undefined)[]): void {
    this.put(values.length);
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      this.put(value ? (value.place ?? NEW_MARKER) : ABSENT_MARKER);
      if (!value || value.place !== undefined) continue;
      value.place = this.valueCount++;
      this.put(value.nameIndex ?? 0);
      this.put(value.dtype ? DTYPES.indexOf(value.dtype) : -1);
      if (value.shape) this.list(value.shape);
      else this.put(-1);
      this.tensor(value.constant);
    }
  }
}
