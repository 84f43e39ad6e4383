// Linked into Emscripten's glue, in place of embind's own library. Every bound function is over plain numbers, so its
// converters would have nothing to do, yet cost a quarter of a small op, and most of the glue's size and start-up.
addToLibrary({
  _embind_register_function__deps: ["$wasmTable"],
  _embind_register_function: (name, _count, _types, _signature, invoker, target, _isAsync, _isNonNull) => {
    const heap = HEAPU8;
    let key = "";
    for (let at = name; heap[at]; at++) key += String.fromCharCode(heap[at]);
    if (key in Module) throw new Error(`${key} is bound twice`);
    Module[key] = wasmTable.get(invoker).bind(null, target);
  },
});
