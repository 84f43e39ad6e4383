#include "runtime/error.h"

#include <cstdio>

#include "runtime/dims.h"

namespace smolder {
namespace {

/// A fixed buffer, since a message may have to say that memory has run out.
class Message {
 public:
  void clear() { length_ = 0; }

  const char* text() {
    buffer_[length_] = '\0';
    return buffer_;
  }

  void append(char letter) {
    if (length_ < kCapacity) buffer_[length_++] = letter;
  }

  void append(const char* text) {
    while (*text != '\0') append(*text++);
  }

  void append(const Detail& detail) {
    switch (detail.kind) {
      case Detail::Kind::Integer: return appendNumber("%.0f", static_cast<double>(detail.integer));
      case Detail::Kind::Real: return appendNumber("%.15g", detail.real);
      case Detail::Kind::Text: return append(detail.text);
      case Detail::Kind::DType: return append(nameOf(detail.dtype));
      case Detail::Kind::Dims:
        append('[');
        for (int i = 0; i < detail.dims->size(); ++i)
          appendNumber(i > 0 ? ", %.0f" : "%.0f", (*detail.dims)[i]);
        return append(']');
    }
  }

 private:
  void appendNumber(const char* format, double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, format, value);
    append(digits);
  }

  static constexpr int kCapacity = 511;
  char buffer_[kCapacity + 1] = {};
  int length_ = 0;
};

Message message;

}  // namespace

void raise(Fault fault, const char* pattern, const Detail* details) {
  message.clear();
  for (; *pattern != '\0'; ++pattern) {
    if (pattern[0] == '{' && pattern[1] == '}') {
      message.append(*details++);
      ++pattern;
    } else {
      message.append(*pattern);
    }
  }
  throw Error{fault, message.text()};
}

}  // namespace smolder
