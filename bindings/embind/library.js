// Linked into Emscripten's glue. Every bound function is over plain numbers, so embind's converters have nothing
// to do, yet they cost a quarter of a small op, and most of the glue's size and start-up. These leave them out.
const registrations = {
  _embind_register_function: (name, _count, _types, _signature, invoker, target, _isAsync, _isNonNull) => {
    const heap = HEAPU8;
    let key = "";
    for (let at = name; heap[at]; at++) key += String.fromCharCode(heap[at]);
    if (key in Module) throw new Error(`${key} is bound twice`);
    Module[key] = wasmTable.get(invoker).bind(null, target);
  },
  // Emscripten checks that these have their originals' number of parameters.
  _embind_register_void: (_type, _name) => {},
  _embind_register_bool: (_type, _name, _true, _false) => {},
  _embind_register_integer: (_type, _name, _size, _least, _most) => {},
  _embind_register_bigint: (_type, _name, _size, _least, _most) => {},
  _embind_register_float: (_type, _name, _size) => {},
  _embind_register_emval: (_type) => {},
  _embind_register_memory_view: (_type, _element, _name) => {},
  _embind_register_std_string: (_type, _name) => {},
  _embind_register_std_wstring: (_type, _size, _name) => {},
};

for (const [name, body] of Object.entries(registrations)) {
  addToLibrary({ [name]: body, [`${name}__deps`]: ["$wasmTable"] });
}
