// The limits on one program's work and time, which all the solves made for it share.
//
// Work counts the steps of the inner loops, each about a nanosecond. It is the same on every machine, so a limit
// on it changes no result from one machine to the next.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "program/index.hpp"

namespace curiopt {

// The work that a work limit of 1 allows.
inline constexpr double kWorkUnit = 250e6;

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Cost {
  double work = 0, seconds = 0;
};

// Lets a long run be stopped from outside: `check` is called now and then, and throws to stop it.
class Interrupter {
 public:
  explicit Interrupter(std::function<void()> check) : check_(std::move(check)) {}

  void poll(double time) {
    if (time < next_) return;
    if (next_ > 0) check_();
    next_ = time + kInterval;
  }

 private:
  static constexpr double kInterval = 0.05;
  std::function<void()> check_;
  double next_ = 0;
};

class Meter {
 public:
  // `spent` is what earlier solves for the same program used.
  explicit Meter(Interrupter& interrupter, Cost spent = {})
      : interrupter_(interrupter), work_(spent.work), readAt_(spent.work), seconds_(spent.seconds) {
    const double time = now();
    origin_ = time - spent.seconds;
    interrupter_.poll(time);
  }

  void spend(double work) { work_ += work; }
  [[nodiscard]] double work() const { return work_; }
  [[nodiscard]] Cost spent() const { return {work_, now() - origin_}; }

  // The time used, as of at most a few microseconds of work ago.
  double seconds() {
    if (work_ - readAt_ > kWorkBetweenReadings) {
      readAt_ = work_;
      seconds_ = now() - origin_;
      interrupter_.poll(origin_ + seconds_);
    }
    return seconds_;
  }

 private:
  static constexpr double kWorkBetweenReadings = 1e4;
  Interrupter& interrupter_;
  double work_, readAt_, seconds_, origin_ = 0;
};

// A point on a meter at which some task must stop.
class Effort {
 public:
  Effort(Meter& meter, Cost limits) : meter_(&meter), limits_(limits) {}

  void spend(double work) const { meter_->spend(work); }
  [[nodiscard]] double work() const { return meter_->work(); }
  [[nodiscard]] bool over() const {
    return (meter_->seconds() >= limits_.seconds || work() >= limits_.work) && work() >= granted_;
  }

  // Whether the time is up, whatever has been granted.
  [[nodiscard]] bool late() const { return meter_->seconds() >= limits_.seconds; }

  // About how much work is left.
  [[nodiscard]] double left() const {
    return std::max(
        {std::min(limits_.work - work(), 1e9 * (limits_.seconds - meter_->seconds())), granted_ - work(), 0.0});
  }

  // A share of what is left.
  [[nodiscard]] Effort share(double part) const {
    const double seconds = meter_->seconds();
    Effort result = *this;
    result.limits_ = {work() + part * (limits_.work - work()), seconds + part * (limits_.seconds - seconds)};
    return result;
  }

  [[nodiscard]] Effort atMost(double more) const {
    Effort result = *this;
    result.limits_.work = std::min(limits_.work, work() + more);
    result.granted_ = std::min(granted_, work() + more);
    return result;
  }

  // This much more work is granted even if the limits are spent.
  [[nodiscard]] Effort atLeast(double more) const {
    Effort result = *this;
    result.granted_ = std::max(granted_, work() + more);
    return result;
  }

  [[nodiscard]] Effort unlimited() const { return {*meter_, {kInfinity, kInfinity}}; }

 private:
  Meter* meter_;
  Cost limits_;
  double granted_ = 0;
};

}  // namespace curiopt
