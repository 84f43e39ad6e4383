#include "tensor/deferred.h"

namespace smolder {

Deferral::DeferralMode Deferral::mode = Deferral::Off;
bool Deferral::isSuspended = false;
uint32_t Deferral::opSerial = 1;
uint32_t Deferral::budgetBytes = 0;

Pending::~Pending() {
  for (const Ref<Storage>& input : inputs) {
    if (input) --input->pendingReaders;
  }
}

void Pending::setInput(int index, const Tensor& input) {
  if (!input) return;
  work.inputs[index] = input.descriptor();
  inputs[index] = input.body()->storage;
  ++inputs[index]->pendingReaders;
}

Tensor Pending::input(int index) const {
  return inputs[index] ? Tensor(work.inputs[index], inputs[index]) : Tensor();
}

bool Pending::reads(const Storage& storage) const {
  bool found = false;
  for (const Ref<Storage>& input : inputs) found |= input.get() == &storage;
  return found;
}

void evaluateAll() {
  for (Pending* pending = Pending::newest(); pending != nullptr; pending = pending->older())
    pending->work.skipsLeft = 0;
  // An op is newer than its inputs, so each chain is met at its end.
  while (Pending::newest() != nullptr) Ref<Storage>::share(Pending::newest()->result)->evaluate();
}

}  // namespace smolder
