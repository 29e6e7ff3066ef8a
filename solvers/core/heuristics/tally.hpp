// Each row's sum in a list that is being built or changed. A row with a window has a sum for each window.
//
// These sums steer a heuristic and drift with rounding. What is feasible is for the recheck to say.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "program/recheck.hpp"

namespace curiopt {

class Tally {
 public:
  explicit Tally(const Program& program) : program_(program), starts_(program.rows.size() + 1) {
    limits_.reserve(program.rows.size());
    for (RowId id{0}; id < program.rowCount(); ++id) {
      const Row& row = program.rows[id];
      const Shape& shape = program.shape(id);
      starts_[id + 1] = starts_[id] + (row.window > 0 ? program.k - row.window + 1 : 1);
      const double tolerance = shape.whole ? 0.0 : 0.5 * kTolerance * std::abs(row.limit);
      limits_.push_back(program.isOff(row) ? kInfinity : row.limit + tolerance);
    }
    sums_.resize(starts_.back());
  }

  // The sums of a row in which this rank counts.
  std::span<double> at(RowId id, Rank rank) {
    const Row& row = program_.rows[id];
    double* first = sums_.data() + starts_[id];
    if (row.window == 0) return {first, program_.covers(row, rank) ? 1U : 0U};
    return {first + std::max(0, rank - row.window + 1), first + std::min<int>(rank, program_.k - row.window) + 1};
  }

  [[nodiscard]] std::span<const double> all(RowId id) const {
    return {sums_.data() + starts_[id], sums_.data() + starts_[id + 1]};
  }

  // Of a row without a window.
  [[nodiscard]] double sum(RowId id) const { return sums_[starts_[id]]; }
  // Infinite for a row that is off.
  [[nodiscard]] double limit(RowId id) const { return limits_[id]; }
  [[nodiscard]] double excess(RowId id, double sum) const { return std::max(sum - limits_[id], 0.0); }

  // With a sign of -1 it takes the item out.
  void place(Item item, Rank rank, double sign = 1) {
    for (const auto [id, coefficient] : program_.memberships(item)) {
      for (double& sum : at(id, rank)) sum += sign * coefficient;
    }
  }

  [[nodiscard]] double work() const {
    return 100 + 6.0 * program_.rowCount() + 0.2 * static_cast<double>(sums_.size());
  }

 private:
  const Program& program_;
  std::vector<std::size_t> starts_;
  std::vector<double> limits_, sums_;
};

}  // namespace curiopt
