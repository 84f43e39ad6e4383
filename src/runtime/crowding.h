// Notices that there are more threads than free cores, from how little sharing work has gained of late.
#pragma once

#include <algorithm>

namespace smolder {

/// Times are in milliseconds.
class Crowding {
 public:
  bool isCrowded(double now) const { return now < crowdedUntil_; }

  /// Notes a job that took `elapsed`, and that the caller alone would have done in `serial`.
  void note(double now, double elapsed, double serial) {
    elapsed_ += elapsed;
    serial_ += serial;
    if (elapsed_ < kWindow) return;
    const bool hasPaid = serial_ > kLeastSpeedup * elapsed_;
    if (!hasPaid) crowdedUntil_ = now + pause_;
    pause_ = hasPaid ? 0 : std::clamp(2 * pause_, kFirstPause, kLongestPause);
    elapsed_ = serial_ = 0;
  }

 private:
  /// Longer than the scheduler's slice, so that a thread that has to wait for a core is seen to.
  static constexpr double kWindow = 8;
  static constexpr double kLeastSpeedup = 1.02;
  /// One bad window is put down to chance, a few cost little, and on a busy machine trying again takes a
  /// small part of the time.
  static constexpr double kFirstPause = 4;
  static constexpr double kLongestPause = 256;

  double elapsed_ = 0;
  double serial_ = 0;
  double crowdedUntil_ = 0;
  double pause_ = 0;
};

}  // namespace smolder
