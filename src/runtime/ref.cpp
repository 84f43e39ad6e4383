#include "runtime/ref.h"

namespace smolder {

void Counted::retain(Counted* object) noexcept {
  if (object != nullptr) ++object->owners_;
}

void Counted::release(Counted* object) noexcept {
  static Counted* worklist = nullptr;
  static bool isDestroying = false;
  if (object == nullptr || --object->owners_ > 0) return;
  object->nextToDestroy_ = worklist;
  worklist = object;
  if (isDestroying) return;
  isDestroying = true;
  while (worklist != nullptr) {
    const Counted* next = worklist;
    worklist = next->nextToDestroy_;
    delete next;
  }
  isDestroying = false;
}

}  // namespace smolder
