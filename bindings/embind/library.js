// Linked into Emscripten's glue. Every bound function is over plain numbers, so embind's conversions of
// arguments and results have nothing to do, and cost a quarter of a small op. These call straight through.
addToLibrary({
  $craftInvokerFunction__deps: [],
  $craftInvokerFunction: (_name, _types, _owner, invoker, target) => invoker.bind(null, target),
  $getDynCaller__deps: ["$wasmTable"],
  $getDynCaller: (_signature, pointer) => wasmTable.get(pointer),
});
