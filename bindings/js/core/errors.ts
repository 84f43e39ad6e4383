/**
 * The base of every error that the library throws. A refused call changes nothing.
 *
 * @example
 * ```ts
 * try {
 *   tensor([1, 2]).add(tensor([1, 2, 3]));
 * } catch (error) {
 *   error instanceof TensorError; // true
 * }
 * ```
 */
export class TensorError extends Error {
  override name = "TensorError";
}

/**
 * Shapes that do not fit the op or each other, or that pass the limits on rank and size.
 *
 * @example
 * ```ts
 * tensor([1, 2, 3]).reshape([2, 2]); // throws ShapeError
 * ```
 */
export class ShapeError extends TensorError {
  override name = "ShapeError";
}

/**
 * A dtype that the op does not take, or a value that a dtype cannot hold.
 *
 * @example
 * ```ts
 * tensor([300], { dtype: "uint8" }); // throws DTypeError
 * ```
 */
export class DTypeError extends TensorError {
  override name = "DTypeError";
}

/**
 * An index or a dim that is out of range.
 *
 * @example
 * ```ts
 * tensor([1, 2, 3]).slice(3); // throws IndexError
 * ```
 */
export class IndexError extends TensorError {
  override name = "IndexError";
}

/**
 * An argument of the wrong type or value, an unknown option, or an argument too many.
 *
 * @example
 * ```ts
 * tensor([1, 2, 3]).chunk(0); // throws ArgumentError
 * ```
 */
export class ArgumentError extends TensorError {
  override name = "ArgumentError";
}

/**
 * A file that cannot be read as the format that was asked for.
 *
 * @example
 * ```ts
 * await loadNpy(new Uint8Array(3)); // throws FormatError
 * ```
 */
export class FormatError extends TensorError {
  override name = "FormatError";
}

/**
 * A tensor was used after `dispose()`, or after the end of the scope that made it.
 *
 * @example
 * ```ts
 * const t = tensor([1, 2]);
 * t.dispose();
 * t.sum(); // throws DisposedError
 * ```
 */
export class DisposedError extends TensorError {
  override name = "DisposedError";
}

/**
 * The heap cannot hold one op's inputs and result. Every tensor stays valid.
 *
 * @example
 * ```ts
 * zeros([2 ** 30], { dtype: "float64" }); // throws OutOfMemoryError
 * ```
 */
export class OutOfMemoryError extends TensorError {
  override name = "OutOfMemoryError";
}

/**
 * `init()` failed, or has not finished.
 *
 * @example
 * ```ts
 * await init().catch((error) => console.log(error instanceof InitError, error.message));
 * ```
 */
export class InitError extends TensorError {
  override name = "InitError";
}
