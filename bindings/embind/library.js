// Linked into Emscripten's glue. Every bound function is over plain numbers, so embind's conversions of
// arguments and results have nothing to do, and cost a quarter of a small op. These call straight through.
addToLibrary({
  $craftInvokerFunction__deps: [],
  $craftInvokerFunction: (_name, _types, _owner, invoker, target) => invoker.bind(null, target),
  $getDynCaller__deps: ["$wasmTable"],
  $getDynCaller: (_signature, pointer) => wasmTable.get(pointer),
});

// Embind registers these types whether or not a function uses them, and their converters are a third of the glue.
addToLibrary({
  _embind_register_bigint__deps: [],
  _embind_register_emval__deps: [],
  _embind_register_memory_view__deps: [],
  _embind_register_std_string__deps: [],
  _embind_register_std_wstring__deps: [],
  _embind_register_bigint: (_type, _name, _size, _least, _most) => {},
  _embind_register_emval: (_type) => {},
  _embind_register_memory_view: (_type, _element, _name) => {},
  _embind_register_std_string: (_type, _name) => {},
  _embind_register_std_wstring: (_type, _size, _name) => {},
});
