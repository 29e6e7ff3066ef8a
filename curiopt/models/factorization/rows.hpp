// Arithmetic on the rows of factor matrices.
//
// A row of 100 factors is too short for a general vectorised loop, whose remainder costs more than the arithmetic.
// So rows are padded with zeros to whole groups of lanes, one cache line each, and a loop takes a group at a time.
#pragma once

#include <algorithm>
#include <array>

#include "curiopt/data/elementary.hpp"
#include "curiopt/data/running.hpp"

namespace curiopt {

inline constexpr int kLanes = 16;
// How many samples ahead rows are fetched. Further ahead, the requests only queue behind each other.
inline constexpr int kAhead = 3;

// The loops over rows of one width. They check no index, since the constructor has checked the matrices.
class Rows {
 public:
  explicit Rows(Matrix<float> first, const auto&... others) : width_(first.width()) {
    require(width_ % kLanes == 0 && ((others.width() == width_) && ...));
  }

  [[nodiscard]] Int width() const { return width_; }

  void fetch(const auto*... rows) const {
    for (Int first = 0; first < width_; first += kLanes) (prefetch(rows + first), ...);
  }

  // `step(at)` for each place in a row. It must touch no other place.
  void each(const auto& step) const {
    for (Int first = 0; first < width_; first += kLanes) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) step(first + lane);
    }
  }

  // The sum of `term(at)`, by lanes and then by halves, so in the same order on every processor.
  [[nodiscard]] float sum(const auto& term) const {
    std::array<float, kLanes> sums{};
    for (Int first = 0; first < width_; first += kLanes) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += term(first + lane);
    }
    std::array<float, 4> quarter{};
#pragma omp simd
    for (int lane = 0; lane < 4; ++lane)
      quarter[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
  }

  [[nodiscard]] float dot(const float* left, const auto* right) const {
    return sum([=](Int at) { return left[at] * static_cast<float>(right[at]); });
  }

  // target = keep * target + add * source
  void mix(float* target, float keep, const float* source, float add) const {
    each([=](Int at) { target[at] = keep * target[at] + add * source[at]; });
  }

  // Shrinks both rows, and adds to each `step` times the other's old value.
  void exchange(float* p, float keepP, float* q, float keepQ, float step) const {
    each([=](Int at) {
      const float user = p[at], item = q[at];
      p[at] = keepP * user + step * item;
      q[at] = keepQ * item + step * user;
    });
  }

 private:
  Int width_;
};

inline float* rowOf(Matrix<float> matrix, Int row) { return matrix[row].begin(); }

// Each step waits for the logistic function, so it is interpolated, over [-16, 16]. With a spacing h of 1/64 and
// |f''| < 0.1, the error is under h^2 / 8 * 0.1, or 3e-6.
inline constexpr auto kLogistic = [] {
  std::array<float, 2050> table{};
  for (int at = 0; at < std::ssize(table); ++at)
    table[at] = static_cast<float>(1 / (1 + exponential(16 - at / 64.0)));
  return table;
}();

inline float logistic(float x) {
  const float place = std::min(std::max(0.0F, 64 * x + 1024), 2048.0F);  // NaN becomes 0.
  const int at = static_cast<int>(place);
  return kLogistic[at] + (place - static_cast<float>(at)) * (kLogistic[at + 1] - kLogistic[at]);
}

}  // namespace curiopt
