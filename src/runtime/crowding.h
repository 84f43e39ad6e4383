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
    pause_ = hasPaid ? kFirstPause : std::min(2 * pause_, kLongestPause);
    elapsed_ = serial_ = 0;
  }

 private:
  /// Longer than the scheduler's slice, so that a thread that has to wait for a core is seen to.
  static constexpr double kWindow = 8;
  static constexpr double kLeastSpeedup = 1.1;
  /// A chance stall costs little, and on a busy machine trying again takes a small part of the time.
  static constexpr double kFirstPause = 10;
  static constexpr double kLongestPause = 640;

  double elapsed_ = 0;
  double serial_ = 0;
  double crowdedUntil_ = 0;
  double pause_ = kFirstPause;
};

}  // namespace smolder
