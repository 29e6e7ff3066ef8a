// The best list so far, and the least bound. Every search and heuristic for a program reports to one.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "program/meter.hpp"
#include "program/recheck.hpp"

namespace curiopt {

class Incumbent {
 public:
  // With `anyList`, the first list settles the program.
  void reset(const Program& program, bool anyList) {
    program_ = &program;
    anyList_ = anyList;
    list_.clear();
    objective_ = cutoff_ = -kInfinity;
    bound_ = kInfinity;
    magnitude_ = 0;
  }

  // Keeps the list if the recheck finds it feasible and better. The result lasts until the next offer.
  const Assessment& offer(std::span<const Item> list, Effort effort) {
    const Assessment& assessment = recheck_.assess(*program_, list);
    effort.spend(100 + 30.0 * count(list) + 3.0 * program_->rowCount() + 0.1 * program_->n());
    if (assessment.feasible && assessment.objective > objective_) {
      list_.assign(list.begin(), list.end());
      objective_ = assessment.objective;
      magnitude_ = assessment.magnitude;
      cutoff_ = objective_ + kPruningGap * magnitude_;
    }
    return assessment;
  }

  // No list is worth more than this, unless it is worth no more than the incumbent.
  void lowerBound(double bound) { bound_ = std::min(bound_, bound); }

  [[nodiscard]] bool found() const { return objective_ > -kInfinity; }
  [[nodiscard]] bool settled() const { return bound_ <= cutoff_ || (anyList_ && found()); }
  [[nodiscard]] bool wantsAnyList() const { return anyList_; }
  [[nodiscard]] const List& list() const { return list_; }
  [[nodiscard]] double objective() const { return objective_; }
  // A part of the search whose bound is at most this may be left out.
  [[nodiscard]] double cutoff() const { return cutoff_; }
  [[nodiscard]] double bound() const { return bound_; }
  [[nodiscard]] double gap() const { return found() ? (bound_ - objective_) / magnitude_ : kInfinity; }
  Recheck& recheck() { return recheck_; }

 private:
  // Half of the promised gap. The other half is for rounding.
  static constexpr double kPruningGap = 0.5 * kOptimalGap;

  const Program* program_ = nullptr;
  Recheck recheck_;
  List list_;
  double objective_ = 0, magnitude_ = 0, cutoff_ = 0, bound_ = 0;
  bool anyList_ = false;
};

}  // namespace curiopt
