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

  bool isLinked() const { return newer_ != nullptr || newest_ == this; }
  /// Takes it out of the list early. Twice is harmless.
  void unlink() {
    if (older_ != nullptr) older_->newer_ = newer_;
    if (newer_ != nullptr) newer_->older_ = older_;
    if (newest_ == this) newest_ = older_;
    older_ = newer_ = nullptr;
  }

 private:
  friend T;

  Linked() : older_(newest_) {
    if (older_ != nullptr) older_->newer_ = this;
    newest_ = this;
  }

  ~Linked() { unlink(); }

  static inline Linked* newest_ = nullptr;
  Linked* older_;
  Linked* newer_ = nullptr;
};

}  // namespace smolder
