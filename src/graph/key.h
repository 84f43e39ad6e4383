#pragma once

#include <cstdint>
#include <string_view>

namespace smolder::graph {

/// The FNV-1a hash of an operator's or attribute's name. A literal is hashed by the compiler, so naming
/// one costs a constant and no string.
struct Key {
  Key() = default;
  consteval Key(const char* name) : Key(std::string_view(name)) {}
  constexpr explicit Key(std::string_view name) : hash(2166136261U) {
    for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  }

  bool operator==(const Key& other) const = default;

  uint32_t hash = 0;
};

}  // namespace smolder::graph
