#include "primitives/fused_pass.h"

#include "kernels/elementwise/chain.h"

namespace smolder::ops {
namespace {

using kernels::Chain;

/// Ops and the tensors that they read. This bounds the depth of every walk over a chain.
constexpr size_t kMostMembers = 48;
/// So many fit a block of the allocator's free lists.
constexpr size_t kUsualMembers = 32;

bool isProduct(const Storage& storage) {
  return storage.pending() != nullptr && settingsOf<MapSettings>(*storage.pending()).run != nullptr;
}

Tensor produce(const Pending& pending, ResultHook* hook) {
  Tensor inputs[kMaxPendingInputs];
  for (int k = 0; k < kMaxPendingInputs; ++k) inputs[k] = pending.input(k);
  const Deferral now(Deferral::Off);
  const auto& settings = settingsOf<ProductSettings>(pending);
  return settings.run(inputs, settings.bytes, hook);
}

class Pass final : public ResultHook {
 public:
  /// `product` is the only one among the members, or null.
  Pass(Members& members, Member* product)
      : members_(members), product_(product), chain_(members.back().storage->pending()->work.result.size) {
    chooseWhatIsStored();
  }

  /// No storage changes until all is allocated and has run.
  void run() {
    if (product_ != nullptr) {
      produce(*product_->storage->pending(), this);
    } else {
      build();
      chain_.run();
    }
    // Inputs first, since resolving an op lets go of them.
    for (const Member& member : members_) {
      if (member.isStored) member.storage->resolve(*member.target.get());
    }
  }

  void begin(const Tensor& result) override {
    product_->target = result.body()->storage;
    build();
    bounds_ = chain_.boundsOf(result_);
  }

  void apply(const kernels::OutputBlock& block, int thread) const override {
    const int runs = block.cols == block.rowStride ? 1 : block.rows;
    const int length = runs == 1 ? block.rows * block.cols : block.cols;
    for (int run = 0, first = block.first; run < runs; ++run, first += block.rowStride)
      chain_.run(first, first + length, thread);
  }

 private:
  /// An op that outlives the pass, and is not stored, stays deferred and keeps its inputs alive.
  void chooseWhatIsStored() {
    uint64_t bytes = 0;
    for (Member* member = &members_.back() + 1; member-- != members_.data();) {
      Pending* pending = member->storage->pending();
      if (pending == nullptr) continue;
      Work& work = pending->work;
      const bool outlives = member->storage->owners() > member->endingUses;
      const bool fits = member == product_ || bytes + bytesOf(work.result) <= Deferral::budgetBytes;
      member->isStored = member == &members_.back() || (outlives && work.skipsLeft == 0 && fits);
      if (member->isStored) {
        bytes += bytesOf(work.result);
      } else if (outlives) {
        work.skipsLeft -= work.skipsLeft > 0 ? 1 : 0;
        work.wasSkipped = true;
        continue;
      }
      for (int k = 0; k < kMaxPendingInputs; ++k) {
        if (!pending->inputs[k]) continue;
        Member& input = *members_.find(pending->inputs[k].get());
        ++input.endingUses;
        input.isAligned &= isAligned(work.inputs[k], *input.storage, work.result);
      }
    }
  }

  /// Bytes that the last op may write over: the product's, or those of an input that dies.
  Ref<Storage> reusable(const Pending& last) const {
    const uint64_t bytes = bytesOf(last.work.result);
    if (settingsOf<MapSettings>(last).op == nullptr) return {};  // A conversion may not overlap its input.
    if (product_ != nullptr)
      return !product_->isStored && product_->target->bytes() == bytes ? product_->target : Ref<Storage>();
    for (const Member& member : members_) {
      const bool dies = member.storage->owners() == member.endingUses;
      if (dies && member.isAligned && member.storage->bytes() == bytes)
        return Ref<Storage>::share(member.storage);
    }
    return {};
  }

  Chain::Value read(const Descriptor& input, Storage& storage, const Descriptor& result) {
    const Dims& shape = result.layout.shape;
    const kernels::Strided operands[] = {
        {nullptr, result.dtype, result.layout.strides},
        {kernels::advance(storage.evaluate(), input.layout.offset, itemSize(input.dtype)), input.dtype,
         input.layout.expanded(shape).strides}};
    return chain_.read(shape, operands);
  }

  void build() {
    for (Member& member : members_) {
      const Pending* pending = member.storage->pending();
      if (pending == nullptr) continue;
      if (!pending->isLinked()) ++rerunCount;
      const Work& work = pending->work;
      if (&member == product_) {
        member.value = read(work.result, *member.target.get(), work.result);
        continue;
      }
      const auto& settings = settingsOf<MapSettings>(*pending);
      Chain::Value inputs[kMaxPendingInputs];
      int count = 0;
      for (; count < kMaxPendingInputs && pending->inputs[count]; ++count) {
        Storage& storage = *pending->inputs[count].get();
        inputs[count] =
            chain_.convert(storage.pending() != nullptr ? members_.find(&storage)->value
                                                        : read(work.inputs[count], storage, work.result),
                           settings.computeType);
      }
      member.value = chain_.convert(settings.op != nullptr ? chain_.map(*settings.op, settings.computeType,
                                                                        inputs, count, settings.params)
                                                           : inputs[0],
                                    work.result.dtype);
      if (!member.isStored) continue;
      if (&member == &members_.back()) member.target = reusable(*pending);
      if (!member.target) member.target = Storage::make(bytesOf(work.result));
      chain_.store(member.target->data());
    }
    chain_.prepare();
  }

  Members& members_;
  Member* product_;
  Chain chain_;
};

/// A deferred member that needs a pass of its own first: a product if there is a second one, or an input that
/// is not read element for element. An op evaluates those before it waits, but primitives/rematerialize.h may
/// defer them again. If there is none, `product` is the only one, if any.
Storage* findObstacle(Members& members, Member*& product) {
  for (Member& member : members) {
    const Pending* pending = member.storage->pending();
    if (pending == nullptr) continue;
    const bool multiplies = isProduct(*member.storage);
    for (int k = 0; k < kMaxPendingInputs; ++k) {
      Storage* input = pending->inputs[k].get();
      if (input == nullptr || input->pending() == nullptr) continue;
      if (multiplies || !isAligned(pending->work.inputs[k], *input, pending->work.result)) return input;
    }
    if (multiplies && product != nullptr) return product->storage;
    if (multiplies) product = &member;
  }
  return nullptr;
}

}  // namespace

uint32_t rerunCount = 0;

Members::Members(Storage& last) {
  reserve(kUsualMembers);
  add(last);
}

Member* Members::find(const Storage* storage) {
  for (Member& member : *this) {
    if (member.storage == storage) return &member;
  }
  return nullptr;
}

void Members::add(Storage& storage) {
  if (find(&storage) != nullptr) return;
  for (int k = 0; storage.pending() != nullptr && k < kMaxPendingInputs; ++k) {
    if (const Ref<Storage>& input = storage.pending()->inputs[k]) add(*input.get());
  }
  push_back({&storage});
}

bool isWithinLimits(Storage& result, uint64_t mostPinnedBytes) {
  const Members members(result);
  uint64_t pinned = 0;
  for (const Member& member : members) pinned += member.storage->bytes();
  return members.size() <= kMostMembers && pinned <= mostPinnedBytes &&
         pinned + bytesOf(result.pending()->work.result) <= Deferral::budgetBytes;
}

bool isAligned(const Descriptor& input, const Storage& storage, const Descriptor& result) {
  const Pending* pending = storage.pending();
  const uint64_t bytes = pending != nullptr ? bytesOf(pending->work.result) : storage.bytes();
  const Dims& shape = result.layout.shape;
  const int added = shape.size() - input.layout.shape.size();
  bool aligns =
      input.size == result.size && bytesOf(input) == bytes && input.layout.offset == 0 && added >= 0;
  for (int dim = added; aligns && dim < shape.size(); ++dim)
    aligns = shape[dim] == 1 || input.layout.strides[dim - added] == result.layout.strides[dim];
  return aligns;
}

void runFusedPass(Storage& storage) {
  if (isProduct(storage)) return storage.resolve(produce(*storage.pending(), nullptr).storage());
  for (;;) {
    Members members(storage);
    Member* product = nullptr;
    Storage* obstacle = findObstacle(members, product);
    if (obstacle == nullptr) return Pass(members, product).run();
    obstacle->evaluate();
  }
}

}  // namespace smolder::ops
