#include "runtime/error.h"

#include <bit>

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
      case Detail::Kind::Integer: return appendInteger(detail.integer);
      case Detail::Kind::Real:
        append("{real ");
        appendInteger(std::bit_cast<int64_t>(detail.real));
        return append('}');
      case Detail::Kind::Text: return append(detail.text);
      case Detail::Kind::DType: return append(nameOf(detail.dtype));
      case Detail::Kind::Dims:
        append('[');
        for (int i = 0; i < detail.dims->size(); ++i) {
          if (i > 0) append(", ");
          appendInteger((*detail.dims)[i]);
        }
        return append(']');
    }
  }

 private:
  void appendInteger(int64_t value) {
    if (value < 0) append('-');
    appendDigits(value < 0 ? -static_cast<uint64_t>(value) : value);
  }

  void appendDigits(uint64_t value) {
    if (value >= 10) appendDigits(value / 10);
    append(static_cast<char>('0' + value % 10));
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
