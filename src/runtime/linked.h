#pragma once

namespace smolder {

/// Keeps every living `T` in one list, in the order of their making.
template <class T>
class Linked {
 public:
  Linked(const Linked&) = delete;
  Linked& operator=(const Linked&) = delete;

  static T* newest() { return static_cast<T*>(newest_); }
  T* older() const { return static_cast<T*>(older_); }

 private:
  friend T;

  Linked() : older_(newest_) {
    if (older_ != nullptr) older_->newer_ = this;
    newest_ = this;
  }

  ~Linked() {
    if (older_ != nullptr) older_->newer_ = newer_;
    (newer_ != nullptr ? newer_->older_ : newest_) = older_;
  }

  static inline Linked* newest_ = nullptr;
  Linked* older_;
  Linked* newer_ = nullptr;
};

}  // namespace smolder
