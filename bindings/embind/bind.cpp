#include "bind.h"

#include <emscripten/em_js.h>

#include <memory>
#include <utility>

#include "ops/quant/quantize.h"
#include "runtime/allocator.h"
#include "tensor/deferred.h"

// clang-format off
EM_JS(int, describeToHost, (const char* name, const char* text, int value), {
  return Module["describe"]?.(name, text, value);
});
// clang-format on

/// Embind keeps a list of bindings, to run them again in its workers. Ours have none.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the toolchain's name.
void emscripten::internal::_embind_register_bindings(InitFunc* /*bindings*/) {}

namespace smolder::binding {
namespace {

constexpr int kHandleShift = 4;
constexpr int kUsualPlaces = 512;

double usualArea[kUsualPlaces];
double* area = usualArea;

[[clang::no_destroy]] Tensors results;
double number;
Error failure;

TensorBody* bodyOf(Handle handle) {
  return reinterpret_cast<TensorBody*>(static_cast<uintptr_t>(handle) << kHandleShift);
}

/// Three places: the dtype, then the number, or the high and low words of a 64-bit integer.
[[gnu::noinline]] Tensor weakScalarAt(int place) {
  const auto dtype = static_cast<DType>(area[place]);
  if (dtype == DType::Float64) return area[place + 1];
  return Tensor::weak(dtype,
                      static_cast<uint64_t>(area[place + 1]) << 32 | static_cast<uint64_t>(area[place + 2]));
}

/// Moves the area to a larger one; 0 goes back to the usual one.
double resizeArea(int places, int used) {
  double* resized = places > 0 ? static_cast<double*>(allocate(uint64_t{8} * places)) : usualArea;
  for (int place = 0; place < used; ++place) resized[place] = area[place];
  if (area != usualArea) deallocate(area);
  area = resized;
  return reinterpret_cast<uintptr_t>(area);
}

Handle takeResult(int index) {
  const Handle handle = give(std::move(results[index]));
  if (index + 1 == static_cast<int>(results.size())) results = Tensors();
  return handle;
}

}  // namespace

void describe(const char* name, const char* text, int value) {
  static bool hostListens = true;
  if (hostListens) hostListens = describeToHost(name, text, value) != 0;
}

Tensor tensorOf(Handle handle, Quantized quantized) {
  if (handle < 0) return weakScalarAt(-handle);
  Tensor tensor(Ref<TensorBody>::share(bodyOf(handle)));
  if (quantized == Quantized::Expanded && tensor && isQuantized(tensor.dtype()))
    return ops::dequantize(tensor);
  return tensor;
}

std::span<const double> listAt(int place) { return {area + place + 1, static_cast<size_t>(area[place])}; }

Arguments::~Arguments() {
  for (int i = 0; i < tensorCount_; ++i) Counted::release(tensors_[i].body());
  for (int i = 0; i < listCount_; ++i) std::destroy_at(&lists_[i]);
}

[[gnu::flatten]] const Tensor& Arguments::tensor(Handle handle) {
  new (&tensors_[tensorCount_]) Tensor(tensorOf(handle, quantized_));
  return tensors_[tensorCount_++];
}

const Tensors& Arguments::tensors(int place) {
  Tensors& list = *new (&lists_[listCount_]) Tensors(listAt(place).size());
  ++listCount_;
  for (Tensor& tensor : list) tensor = tensorOf(static_cast<Handle>(area[++place]), quantized_);
  return list;
}

Dims dimsAt(int place) {
  Dims dims;
  for (const double value : listAt(place)) dims.push(static_cast<int>(value));
  return dims;
}

Handle give(Tensor tensor) {
  return static_cast<Handle>(reinterpret_cast<uintptr_t>(tensor.leak()) >> kHandleShift);
}

int give(Tensors tensors) {
  results = std::move(tensors);
  return static_cast<int>(results.size()) + 1;
}

int give(double value) {
  number = value;
  return 1;
}

[[gnu::flatten]] int guarded(Quantized quantized, FunctionRef<int(Arguments&)> body) {
  Deferral::beginOp();
  try {
    Arguments arguments(quantized);
    return body(arguments);
  } catch (const Error& error) {
    failure = error;
  } catch (...) {  // A vector that could never fit throws its own exception, without asking for memory.
    failure = {Fault::OutOfMemory, "there is no room for so many results"};
  }
  return 0;
}

EMSCRIPTEN_BINDINGS(wire) {
  describeEnum<Fault>();
  describeConstant("USUAL_PLACES", kUsualPlaces);
  bind<resizeArea>("resizeArea");
  expose("takeResult", takeResult);
  expose("failureFault", +[] { return static_cast<int>(failure.fault); });
  expose("failureMessage", +[] { return reinterpret_cast<int>(failure.message); });
  expose("takeNumber", +[] { return number; });
  expose("release", +[](Handle handle) { Counted::release(bodyOf(handle)); });
}

}  // namespace smolder::binding
