#include "program/loops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>

#include "program/index.hpp"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

namespace curiopt::loops {
namespace {

using Lanes = std::array<double, kLanes>;

inline double sum(const Lanes& lanes) {
  return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

inline double lesser(double left, double right) { return left < right ? left : right; }

inline double least(const Lanes& lanes) {
  return lesser(lesser(lesser(lanes[0], lanes[4]), lesser(lanes[2], lanes[6])),
                lesser(lesser(lanes[1], lanes[5]), lesser(lanes[3], lanes[7])));
}

inline Lanes filled(double value) { return {value, value, value, value, value, value, value, value}; }

inline double paddedDot(const double* left, const double* right, int size) {
  Lanes sums{};
  for (int first = 0; first < size; first += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += left[first + lane] * right[first + lane];
  }
  return sum(sums);
}

}  // namespace

VECTORISED double dot(const double* left, const double* right, int size) noexcept {
  const int whole = size / kLanes * kLanes;
  double total = paddedDot(left, right, whole);
  for (int place = whole; place < size; ++place) total += left[place] * right[place];
  return total;
}

VECTORISED void addMultiple(double* target, double factor, const double* source, int size) noexcept {
#pragma omp simd
  for (int place = 0; place < size; ++place) target[place] += factor * source[place];
}

VECTORISED void combine(double* target, std::span<const Multiple> multiples, int size) noexcept {
  for (int first = 0; first < size; first += kLanes) {
    Lanes sums{};
    for (const Multiple multiple : multiples) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += multiple.factor * multiple.row[first + lane];
    }
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) target[first + lane] = sums[lane];
  }
}

VECTORISED void subtractOuter(double* matrix, int stride, std::span<const double> factors, const double* row,
                              int size) noexcept {
  for (const double factor : factors) {
    for (int first = 0; first < size && factor != 0; first += kLanes) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) matrix[first + lane] -= factor * row[first + lane];
    }
    matrix += stride;
  }
}

VECTORISED void multiply(std::span<double> target, const double* matrix, int stride, const double* vector,
                         int size) noexcept {
  for (double& entry : target) {
    entry = paddedDot(matrix, vector, size);
    matrix += stride;
  }
}

VECTORISED void ratios(const Moving& moving, double sign, double leastRate, double* steps, double* blocks) noexcept {
  const double *reduced = moving.reduced, *rates = moving.rate, *direction = moving.direction;
  const int size = moving.size;
  for (int block = 0; block < size; block += kBlock) {
    Lanes lowest = filled(kInfinity);
    for (int first = block; first < std::min(block + kBlock, size); first += kLanes) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) {
        const double way = direction[first + lane], rate = sign * rates[first + lane] * way;
        const double step = -reduced[first + lane] * way / rate;
        steps[first + lane] = rate > leastRate ? step : kInfinity;
        lowest[lane] = lesser(steps[first + lane], lowest[lane]);
      }
    }
    blocks[block / kBlock] = least(lowest);
  }
}

VECTORISED double least(const double* values, int size) noexcept {
  Lanes lowest = filled(kInfinity);
  for (int first = 0; first < size; first += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) lowest[lane] = lesser(values[first + lane], lowest[lane]);
  }
  return least(lowest);
}

VECTORISED Steps leastRatios(const Moving& moving, double leastRate) noexcept {
  const double *reduced = moving.reduced, *rates = moving.rate, *direction = moving.direction;
  const int size = moving.size;
  Lanes positive = filled(kInfinity), negative = filled(kInfinity);
  for (int first = 0; first < size; first += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const double rate = rates[first + lane] * direction[first + lane];
      const double step = std::abs(reduced[first + lane] / rate);
      positive[lane] = lesser(rate > leastRate ? step : kInfinity, positive[lane]);
      negative[lane] = lesser(rate < -leastRate ? step : kInfinity, negative[lane]);
    }
  }
  return {least(positive), least(negative)};
}

VECTORISED Total bestInBox(const Box& box, const double* cost, const double* charge, double relative, double absolute,
                           double* margins) noexcept {
  const double *lower = box.lower, *upper = box.upper;
  const int size = box.size;
  Lanes sums{}, magnitudes{}, terms{};
  for (int first = 0; first < size; first += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const int place = first + lane;
      const double margin = (cost[place] - charge[place]) + (relative * std::abs(cost[place]) + absolute);
      const double low = lower[place], high = upper[place], term = margin * (margin > 0 ? high : low);
      margins[place] = margin;
      sums[lane] += term;
      magnitudes[lane] += std::abs(term);
      terms[lane] += term != 0 ? 1.0 : 0.0;
    }
  }
  return {sum(sums), sum(magnitudes), sum(terms)};
}

// Quickselect without a branch on the values, whose mispredictions would take most of its time.
double kthGreatest(std::span<double> values, int k) noexcept {
  for (int round = 0; round < 40 && values.size() > 4; ++round) {
    const double a = values.front(), b = values[k - 1], c = values[values.size() / 2];
    const double pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    int above = 0, reaching = 0;
    for (const double value : values) {
      above += value > pivot ? 1 : 0;
      reaching += value >= pivot ? 1 : 0;
    }
    if (above < k && k <= reaching) return pivot;
    const double side = k <= above ? 1 : -1;
    std::size_t used = 0;
    for (const double value : values) {
      values[used] = value;
      used += side * value > side * pivot ? 1 : 0;
    }
    values = values.first(used);
    k -= k <= above ? 0 : reaching;
  }
  std::ranges::nth_element(values, values.begin() + k - 1, std::greater{});
  return values[k - 1];
}

VECTORISED double addAndGreatest(double* scores, const double* more, int size) noexcept {
  double greatest = -kInfinity;
#pragma omp simd reduction(max : greatest)
  for (int place = 0; place < size; ++place) {
    scores[place] += more[place];
    greatest = scores[place] > greatest ? scores[place] : greatest;
  }
  return greatest;
}

VECTORISED void chargeExcess(double* scores, double price, double excess, const double* coefficients,
                             int size) noexcept {
  const double before = std::max(excess, 0.0);
#pragma omp simd
  for (int place = 0; place < size; ++place) {
    const double after = excess + coefficients[place];
    scores[place] -= price * ((after > 0 ? after : 0.0) - before);
  }
}

}  // namespace curiopt::loops
