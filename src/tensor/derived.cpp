#include "tensor/derived.h"

#include "runtime/allocator.h"
#include "runtime/linked.h"

namespace smolder {
namespace {

/// Limits for one storage, so that ever new views of it cannot pile forms up.
constexpr int kMostForms = 32;
constexpr uint64_t kMostBytesPerByte = 5;
/// No optional form is added past this total.
constexpr uint64_t kCacheBudget = 32 << 20;

/// A storage's entries form a chain, newest first.
struct Entry final : Counted, Linked<Entry> {
  Entry(Recipe recipe, const Layout& layout) : recipe(recipe), layout(layout) {}

  Recipe recipe;
  Layout layout;
  Ref<Storage> form;
  Ref<Counted> next;
};

Entry* entryAt(const Ref<Counted>& link) { return static_cast<Entry*>(link.get()); }

Entry* find(const Tensor& source, Recipe recipe) {
  Entry* entry = entryAt(source.storage().derived);
  for (; entry != nullptr; entry = entryAt(entry->next)) {
    const bool sameRecipe = entry->recipe.form == recipe.form && entry->recipe.variant == recipe.variant;
    if (sameRecipe && entry->layout == source.layout()) break;
  }
  return entry;
}

void trim(const Storage& storage) {
  uint64_t bytes = 0;
  int count = 0;
  for (Entry* entry = entryAt(storage.derived); entry != nullptr; entry = entryAt(entry->next)) {
    // A small summary of the source is neither counted nor dropped.
    if (entry->form && entry->form->bytes() > storage.bytes() / 2) {
      if (bytes > 0 && bytes + entry->form->bytes() > kMostBytesPerByte * storage.bytes()) {
        entry->form = {};
      } else {
        bytes += entry->form->bytes();
      }
    }
    if (++count == kMostForms) entry->next = {};
  }
}

Entry* add(const Tensor& source, Recipe recipe) {
  auto* entry = new Entry(recipe, source.layout());
  entry->next = source.storage().derived;
  source.storage().derived = Ref<Counted>::adopt(entry);
  trim(source.storage());
  return entry;
}

}  // namespace

Ref<Storage> derivedForm(const Tensor& source, Recipe recipe, uint64_t bytes, FunctionRef<void(void*)> fill) {
  if (const Entry* entry = find(source, recipe); entry != nullptr && entry->form) return entry->form;
  setReclaimer(Reclaimer::Caches, dropDerivedForms);
  Ref<Storage> form = Storage::make(bytes, Storage::Use::Cache);
  fill(form->data());
  Entry* entry = find(source, recipe);
  (entry != nullptr ? entry : add(source, recipe))->form = form;
  trim(source.storage());
  return form;
}

Ref<Storage> optionalForm(const Tensor& source, Recipe recipe, uint64_t bytes,
                          FunctionRef<void(void*)> fill) {
  const Entry* entry = find(source, recipe);
  if (entry != nullptr && entry->form) return entry->form;
  if (memoryUse.cacheBytes + bytes > kCacheBudget) return {};
  if (entry != nullptr) return derivedForm(source, recipe, bytes, fill);
  add(source, recipe);
  return {};
}

void dropDerivedForms() {
  for (Entry* entry = Entry::newest(); entry != nullptr; entry = entry->older()) entry->form = {};
}

}  // namespace smolder
