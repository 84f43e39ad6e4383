// How the core refuses a call. The binding puts the op's name in front of the message.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/dtype.h"

namespace smolder {

class Dims;

enum class Fault : uint8_t { Shape, DType, Index, Argument, Format, OutOfMemory, Internal };

/// The only exception that the core throws. Its message lasts until the next one is thrown. A real number
/// stands in it as `{real BITS}`, for the host to write, since printf would be 1% of the download.
struct Error {
  Fault fault;
  const char* message;
};

/// A value to show in a message.
struct Detail {
  enum class Kind : uint8_t { Integer, Real, Text, Dims, DType };

  template <class T>
    requires std::is_integral_v<T>
  Detail(T value) : kind(Kind::Integer), integer(static_cast<int64_t>(value)) {}
  Detail(double value) : kind(Kind::Real), real(value) {}
  Detail(const char* value) : kind(Kind::Text), text(value) {}
  Detail(const Dims& value) : kind(Kind::Dims), dims(&value) {}
  Detail(DType value) : kind(Kind::DType), dtype(value) {}

  Kind kind;
  union {
    int64_t integer;
    double real;
    const char* text;
    const Dims* dims;
    DType dtype;
  };
};

[[noreturn]] void raise(Fault fault, const char* pattern, const Detail* details);

/// Throws `pattern` with each `{}` replaced by the next value. Say what was given and what would be right.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, const char* pattern, const Values&... values) {
  const Detail details[] = {Detail(values)..., Detail(0)};
  raise(fault, pattern, details);
}

}  // namespace smolder
