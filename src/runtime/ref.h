// Shared ownership with the count inside the object. Main thread only.
#pragma once

namespace smolder {

/// Objects are destroyed from a worklist, so a long chain of them cannot overflow the stack.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  int owners() const { return owners_; }
  static void retain(Counted* object) noexcept;
  static void release(Counted* object) noexcept;

 private:
  union {
    int owners_ = 1;
    Counted* nextToDestroy_;
  };
};

template <class T>
class [[clang::trivial_abi]] Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : object_(other.object_) { Counted::retain(object_); }
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  ~Ref() { Counted::release(object_); }
  Ref& operator=(Ref other) noexcept {
    T* old = object_;
    object_ = other.object_;
    other.object_ = old;
    return *this;
  }

  /// Takes over a count that the caller had: that of a new object, or one from `leak`.
  static Ref adopt(T* object) { return Ref(object); }
  static Ref share(T* object) {
    Counted::retain(object);
    return Ref(object);
  }
  T* leak() {
    T* object = object_;
    object_ = nullptr;
    return object;
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit Ref(T* object) : object_(object) {}
  T* object_ = nullptr;
};

}  // namespace smolder
