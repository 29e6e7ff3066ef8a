// The dense loops in which most time goes.
//
// Where the processor has AVX2 they use it. Every sum is taken in one fixed order and nothing is fused, so the
// results are the same to the last bit either way.
#pragma once

#include <span>

namespace curiopt::loops {

// Unless a loop says otherwise, its arrays are padded to a multiple of this.
inline constexpr int kLanes = 8;
// `ratios` gives the least of every so many.
inline constexpr int kBlock = 32;

constexpr int padded(int size, int multiple = kLanes) { return (size + multiple - 1) / multiple * multiple; }

struct Multiple {
  double factor;
  const double* row;
};

// Of any size.
double dot(const double* left, const double* right, int size) noexcept;
// target += factor * source, of any size.
void addMultiple(double* target, double factor, const double* source, int size) noexcept;
// target = the sum of the multiples.
void combine(double* target, std::span<const Multiple> multiples, int size) noexcept;
// Row p of the matrix loses factors[p] * row.
void subtractOuter(double* matrix, int stride, std::span<const double> factors, const double* row, int size) noexcept;
// target[p] = row p of the matrix, times the vector.
void multiply(std::span<double> target, const double* matrix, int stride, const double* vector, int size) noexcept;

// The variables of a ratio test. A reduced cost moves towards 0 at the rate `sign * rate * direction`.
struct Moving {
  const double* reduced;
  const double* rate;
  const double* direction;
  int size;
};

// The step at which each reduced cost reaches 0, or infinity if its rate is under `leastRate`; and each block's
// least.
void ratios(const Moving& moving, double sign, double leastRate, double* steps, double* blocks) noexcept;
double least(const double* values, int size) noexcept;

struct Steps {
  double positive, negative;
};

// The least such step for either sign.
Steps leastRatios(const Moving& moving, double leastRate) noexcept;

struct Box {
  const double* lower;
  const double* upper;
  int size;
};

struct Total {
  double sum, magnitude, terms;
};

// margins = cost - charge + relative * |cost| + absolute, and the greatest value of margins @ x within the box.
Total bestInBox(const Box& box, const double* cost, const double* charge, double relative, double absolute,
                double* margins) noexcept;

// The k-th greatest of any number of values, which it overwrites.
double kthGreatest(std::span<double> values, int k) noexcept;

// scores += more, of any size. Returns the greatest.
double addAndGreatest(double* scores, const double* more, int size) noexcept;

// scores -= price * (max(0, excess + coefficients) - max(0, excess))
void chargeExcess(double* scores, double price, double excess, const double* coefficients, int size) noexcept;

}  // namespace curiopt::loops
