// Binds an op as an embind function over plain numbers, which costs a sixth of a bound class.
//
//   C++ parameter                 What JavaScript passes (bindings/js/core/arguments.ts)
//   Tensor                        a handle; 0 for none; or minus the place of a weak scalar
//   int, bool, enum, double       the number
//   optional<int>, <double>       the number, or NaN
//   Dims, Tensors, span<double>   the place of a list: its length, then its items
//   optional<Dims>                the same, or 0
//
// A place is an index into an area of doubles that JavaScript fills. A call gives 0 if it failed, and
// otherwise a handle, one more than the length of a list of results, or 1.
#pragma once

#include <emscripten/bind.h>

#include <optional>
#include <span>
#include <type_traits>

#include "describe.h"
#include "runtime/function_ref.h"

namespace smolder::binding {

/// An address over 16, which JavaScript engines keep as a small integer.
using Handle = int;

/// Whether an op is given quantized tensors as they are, or their float32 values.
enum class Quantized : uint8_t { Expanded, Kept };

Tensor tensorOf(Handle handle, Quantized quantized);
std::span<const double> listAt(int place);
Dims dimsAt(int place);

/// JavaScript owns one count of the tensor from here on.
Handle give(Tensor tensor);
int give(Tensors tensors);
int give(double number);

/// Owns the tensors of one call, so that the code for each signature has nothing to clean up.
class Arguments {
 public:
  static constexpr int kMostTensors = 12;
  static constexpr int kMostLists = 2;

  explicit Arguments(Quantized quantized) : quantized_(quantized) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  const Tensor& tensor(Handle handle);
  const Tensors& tensors(int place);

 private:
  Quantized quantized_;
  int tensorCount_ = 0;
  int listCount_ = 0;
  // Unions, so that only those in use are made and destroyed.
  union {
    Tensor tensors_[kMostTensors];
  };
  union {
    Tensors lists_[kMostLists];
  };
};

/// Gives what `body` gives, or keeps its error for JavaScript and gives 0.
int guarded(Quantized quantized, FunctionRef<int(Arguments&)> body);

template <class T>
using Wire = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, std::optional<double>> ||
                                    std::is_same_v<T, std::optional<int>>,
                                double, int>;

template <class T>
decltype(auto) fromWire(Wire<T> wire, Arguments& arguments) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return arguments.tensor(wire);
  } else if constexpr (std::is_same_v<T, Tensors>) {
    return arguments.tensors(wire);
  } else if constexpr (std::is_same_v<T, Dims>) {
    return dimsAt(wire);
  } else if constexpr (std::is_same_v<T, std::optional<Dims>>) {
    return wire == 0 ? T() : dimsAt(wire);
  } else if constexpr (std::is_same_v<T, std::span<const double>>) {
    return listAt(wire);
  } else if constexpr (std::is_class_v<T>) {
    return wire != wire ? T() : static_cast<T::value_type>(wire);
  } else {
    return static_cast<T>(wire);
  }
}

/// One per signature rather than one per op, which keeps the binding small.
template <class Result, class... Params>
[[gnu::noinline]] int callGuarded(Result (*op)(Params...), Quantized quantized,
                                  Wire<std::decay_t<Params>>... wires) {
  static_assert((0 + ... + std::is_same_v<std::decay_t<Params>, Tensor>) <= Arguments::kMostTensors &&
                (0 + ... + std::is_same_v<std::decay_t<Params>, Tensors>) <= Arguments::kMostLists);
  return guarded(quantized, [=]([[maybe_unused]] Arguments& arguments) {
    if constexpr (std::is_void_v<Result>) {
      op(fromWire<std::decay_t<Params>>(wires, arguments)...);
      return 1;
    } else {
      return give(op(fromWire<std::decay_t<Params>>(wires, arguments)...));
    }
  });
}

template <auto Op, Quantized Mode, class Result, class... Params>
constexpr auto overWires(Result (* /*op*/)(Params...)) {
  return +[](Wire<std::decay_t<Params>>... wires) { return callGuarded(Op, Mode, wires...); };
}

template <class Result, class... Wires>
[[gnu::noinline]] void expose(const char* name, Result (*function)(Wires...), const char* signature) {
  emscripten::function(name, function);
  describe(name, signature);
}

/// Binds a function over numbers that cannot fail, and so gives its own result.
template <class Result, class... Wires>
void expose(const char* name, Result (*function)(Wires...)) {
  expose(name, function, kSignature<'=', Result, Wires...>.data());
}

template <class Result, class... Params>
constexpr const char* signatureOf(Result (* /*op*/)(Params...)) {
  return kSignature<'?', Result, Params...>.data();
}

template <auto Op, Quantized Mode = Quantized::Expanded>
void bind(const char* name) {
  expose(name, overWires<Op, Mode>(Op), signatureOf(Op));
}

}  // namespace smolder::binding
