// Adds the function that bindings/js/core/stack.ts calls, which does nothing but needs some 32 KB of the engine's stack.
// No compiler would keep such a function, so it is put into the finished module.
import {
  CODE_SECTION,
  Cursor,
  FUNCTION_SECTION,
  importsOf,
  sized,
  TYPE_SECTION,
  unsigned,
  withSection,
} from "./wasm.js";

const EXPORT_SECTION = 7;
/** A frame has 16 bytes for each result of a call, even of one that is never made. V8 compiles it in quadratic time. */
const RESULTS = 667;
/** An engine that inlined the recursion would merge the frames. It leaves a function with so many `nop`s alone. */
const PADDING = Buffer.alloc(1000, 0x01);

/** @param {Uint8Array} module @param {number} section */
const countIn = (module, section) => new Cursor(module).seek(section).number();

/** @param {Uint8Array} module @param {number} section @param {(number | Uint8Array)[]} parts Of one more entry. */
function appended(module, section, ...parts) {
  const entry = parts.map((part) => (typeof part === "number" ? Buffer.from([part]) : part));
  return withSection(module, section, (contents) => {
    const cursor = Object.assign(new Cursor(contents), { at: 0 });
    return Buffer.concat([unsigned(cursor.number() + 1), contents.subarray(cursor.at), ...entry]);
  });
}

/**
 * ```wat
 * (func $probe (export "probeStack") (param $left i32)
 *   (br_if 0 (i32.eqz (local.get $left)))
 *   (if (i32.lt_s (local.get $left) (i32.const 0)) (then (call_indirect (type $large) (i32.const 0)) return))
 *   (call $probe (i32.sub (local.get $left) (i32.const 1))))
 * ```
 * @param {Uint8Array} module
 */
export function withStackProbe(module) {
  const type = countIn(module, TYPE_SECTION);
  const index = unsigned(
    importsOf(module).filter(({ isFunction }) => isFunction).length + countIn(module, CODE_SECTION),
  );
  const stop = [0x20, 0, 0x45, 0x0d, 0];
  const neverCall = [0x20, 0, 0x41, 0, 0x48, 0x04, 0x40, 0x41, 0, 0x11, ...unsigned(type + 1), 0, 0x0f, 0x0b];
  const recurse = [0x20, 0, 0x41, 1, 0x6b, 0x10, ...index];
  let result = appended(module, TYPE_SECTION, 0x60, 1, 0x7f, 0);
  result = appended(result, TYPE_SECTION, 0x60, 0, sized(Buffer.alloc(RESULTS, 0x7b)));
  result = appended(result, FUNCTION_SECTION, unsigned(type));
  result = appended(result, EXPORT_SECTION, sized(Buffer.from("probeStack")), 0, index);
  return appended(result, CODE_SECTION, sized(Buffer.from([0, ...stop, ...PADDING, ...neverCall, ...recurse, 0x0b])));
}
