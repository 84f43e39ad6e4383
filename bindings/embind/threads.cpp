// What bindings/js/host/threads.ts needs to start workers.
#include <emscripten/em_js.h>

#include "bind.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

// clang-format off
EM_JS(double, hostNow, (), { return performance.now(); });
// clang-format on

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the toolchain's names.
/// Sets the stack pointer, of which each instance of the module has its own.
extern "C" void _emscripten_stack_restore(uintptr_t top);
extern "C" void __wasm_init_tls(void* block);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace smolder::binding {
namespace {

/// A worker calls this through the function table. It must use no stack of its own.
void enterWorker(uintptr_t stackTop, int thread) {
  _emscripten_stack_restore(stackTop);
  serve(thread);
}

double newWorkerStack() {
  return reinterpret_cast<uintptr_t>(allocate(kWorkerStackBytes)) + kWorkerStackBytes;
}

}  // namespace

EMSCRIPTEN_BINDINGS(threads) {
#ifndef SMOLDER_CHECKED
  // Catching an exception uses thread-local state, which Emscripten sets up only for its own threads.
  __wasm_init_tls(allocate(__builtin_wasm_tls_size()));
#endif
  expose("workerEntry", +[] { return reinterpret_cast<int>(enterWorker); });
  expose("workerExit", +[] { return reinterpret_cast<int>(abandonShare); });
  bind<newWorkerStack>("newWorkerStack");
  expose("useThreads", +[](int count, int mayBlock) { useThreads(count, {hostNow, mayBlock != 0}); });
}

}  // namespace smolder::binding
