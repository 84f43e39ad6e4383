// Deep comparisons and `structuredClone` see only an object's own properties, and would take every tensor for
// `{}`. So each has one property, a proxy that reads the tensor when asked. A proxy cannot be cloned, so cloning
// throws rather than dropping the values.

interface Readable {
  isDisposed: boolean;
  dtype: string;
  shape: readonly number[];
  data(): unknown;
}

const KEYS = ["dtype", "shape", "data"];

function read(tensor: Readable, key: string | symbol): unknown {
  if (!KEYS.includes(key as string)) return Reflect.get(Object.prototype, key);
  // Its values are gone, so it equals nothing else.
  if (tensor.isDisposed) return Symbol("disposed");
  return key === "data" ? tensor.data() : tensor[key as "dtype" | "shape"];
}

const CONTENTS: ProxyHandler<Readable> = {
  ownKeys: () => KEYS,
  has: (_, key) => KEYS.includes(key as string),
  get: read,
  getPrototypeOf: () => Object.prototype,
  getOwnPropertyDescriptor: (tensor, key) =>
    KEYS.includes(key as string) ? { enumerable: true, configurable: true, get: () => read(tensor, key) } : undefined,
};

export const contentsOf = (tensor: object): object => new Proxy(tensor as Readable, CONTENTS);
