// The numbers that cross to the core, by what they stand for: see bindings/embind/bind.h.

/** A plain number fits any kind, but a number of one kind does not fit another. */
export type Wire<Kind extends string> = number & { readonly wire?: Kind };

/** A tensor in the heap, a weak scalar, or 0 for none. A call that gives one gives 0 if it failed. */
export type Handle = Wire<"tensor">;

/** A whole number or a flag. */
export type Int = Wire<"int">;
export type Real = Wire<"real">;

/** The place of a list of numbers, or of handles. */
export type List = Wire<"list">;
export type HandleList = Wire<"tensors">;

/** What a call gives whose result is fetched afterwards. */
export type TensorsStatus = Wire<"tensors status">;
export type NumberStatus = Wire<"number status">;
