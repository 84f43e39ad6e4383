// A stack overflow inside the core would skip its destructors, and could leave its allocator locked. So a call
// first checks that the stack has room, by entering a wasm function that does nothing but has a large frame.

/** As many as a function type may have. The caller's frame has 16 bytes for each, even if it never calls. */
const RESULTS = 1000;
const FRAMES = 2;
/** An engine that inlined the recursion would merge the frames. It leaves so long a function alone. */
const PADDING = new Array<number>(1000).fill(0x01);

const leb = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, value >> 7]);
const sized = (...bytes: number[]): number[] => [...leb(bytes.length), ...bytes];

/**
 * ```wat
 * (func (export "p") (param $left i32)
 *   (if (i32.eqz (local.get $left)) (then return))
 *   (if (i32.lt_s (local.get $left) (i32.const 0)) (then (call_indirect (type $large) (i32.const 0)) return))
 *   (call 0 (i32.sub (local.get $left) (i32.const 1))))
 * ```
 */
function probeModule(): Uint8Array<ArrayBuffer> {
  const types = sized(2, 0x60, 1, 0x7f, 0, 0x60, 0, ...sized(...new Array<number>(RESULTS).fill(0x7b)));
  const stop = [0x20, 0, 0x45, 0x0d, 0];
  const neverCall = [0x20, 0, 0x41, 0, 0x48, 0x04, 0x40, 0x41, 0, 0x11, 1, 0, 0x0f, 0x0b];
  const recurse = [0x20, 0, 0x41, 1, 0x6b, 0x10, 0];
  const code = sized(1, ...sized(0, ...stop, ...PADDING, ...neverCall, ...recurse, 0x0b));
  const [functions, table, exports] = [sized(1, 0), sized(1, 0x70, 0, 1), sized(1, 1, 112, 0, 0)];
  return Uint8Array.of(
    0,
    97,
    115,
    109,
    1,
    0,
    0,
    0,
    1,
    ...types,
    3,
    ...functions,
    4,
    ...table,
    7,
    ...exports,
    10,
    ...code,
  );
}

let probe: (left: number) => void = () => {};

/** A host that compiles no wasm from bytes, such as a Cloudflare worker, goes without the check. */
export async function loadStackProbe(): Promise<void> {
  const loaded = await WebAssembly.instantiate(probeModule()).catch(() => undefined);
  if (loaded) probe = loaded.instance.exports.p as typeof probe;
}

/** Throws the engine's own stack overflow, unless some 32 KB of stack are free. */
export const requireStackRoom = (): void => probe(FRAMES - 1);
