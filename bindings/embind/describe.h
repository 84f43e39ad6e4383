// Tells the build what JavaScript may assume of the core: each function's signature, each enum's values, and
// the offsets of fields that are read in place. scripts/lib/boundary.js turns these facts into the module
// "#boundary", against which the TypeScript is checked.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "tensor/tensor.h"

namespace smolder::binding {

/// An entry with no `text` is a constant. The host listens only during the build.
void describe(const char* name, const char* text, int value = 0);

inline void describeConstant(const char* name, int value) { describe(name, nullptr, value); }

/// Text that is put together at compile time.
struct Text {
  char letters[1024] = {};
  size_t length = 0;

  constexpr Text& operator+=(std::string_view more) {
    for (const char letter : more) letters[length++] = letter;
    return *this;
  }
};

/// The last word of the compiler's name for this function's argument; empty for a value with no enumerator.
template <auto Value>
consteval std::string_view enumeratorName() {
  const std::string_view name = __PRETTY_FUNCTION__;
  const size_t start = name.find_last_of(":) ") + 1;
  return name[start - 1] == ')' ? "" : name.substr(start, name.size() - 1 - start);
}

template <class T>
consteval std::string_view typeName() {
  const std::string_view name = __PRETTY_FUNCTION__;
  const size_t start = name.find_last_of(": ") + 1;
  return name.substr(start, name.size() - 1 - start);
}

/// `Name=First|Second`, for an enum whose values count from 0.
template <class Enum, int Value = 0>
consteval void appendEnum(Text& text) {
  if constexpr (Value == 0) text += typeName<Enum>();
  if constexpr (constexpr auto kName = enumeratorName<static_cast<Enum>(Value)>(); !kName.empty()) {
    (text += Value == 0 ? "=" : "|") += kName;
    appendEnum<Enum, Value + 1>(text);
  }
}

/// One word a type. The letters are those of `KINDS` in scripts/lib/boundary.js.
template <class T>
consteval void appendType(Text& text) {
  if constexpr (std::is_enum_v<T>) {
    appendEnum<T>(text);
  } else {
    text += std::is_same_v<T, Tensor>                    ? "t"
            : std::is_same_v<T, Tensors>                 ? "T"
            : std::is_same_v<T, Dims>                    ? "l"
            : std::is_same_v<T, std::optional<Dims>>     ? "l"
            : std::is_same_v<T, std::span<const double>> ? "l"
            : std::is_same_v<T, double>                  ? "r"
            : std::is_same_v<T, std::optional<double>>   ? "r"
            : std::is_void_v<T>                          ? "v"
                                                         : "i";
  }
  text += " ";
}

/// `Mark`, then the words of the types.
template <char Mark, class... Types>
constexpr auto kSignature = [] {
  constexpr Text kWhole = []() consteval {
    Text text;
    text.letters[text.length++] = Mark;
    (appendType<std::decay_t<Types>>(text), ...);
    return text;
  }();
  std::array<char, kWhole.length> fitted = {};
  for (size_t i = 0; i + 1 < kWhole.length; ++i) fitted[i] = kWhole.letters[i];
  return fitted;
}();

/// For an enum that no bound function takes.
template <class Enum>
void describeEnum() {
  describe("", kSignature<'#', Enum>.data());
}

}  // namespace smolder::binding
