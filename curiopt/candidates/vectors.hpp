// Scaling vectors to a length of 1.
#pragma once

#include <algorithm>
#include <cmath>

#include "curiopt/data/arrays.hpp"

namespace curiopt {

// A row of zeros or of NaN stays so. Any other that is not finite becomes infinities.
inline void normalise(Matrix<double> matrix) {
  for (Int n = 0; n < matrix.height(); ++n) {
    const Array<double> row = matrix[n];
    if (!std::ranges::all_of(row, [](double entry) { return std::isfinite(entry); })) {
      const bool missing = std::ranges::all_of(row, [](double entry) { return std::isnan(entry); });
      if (!missing) std::ranges::fill(row, kInfinity);
      continue;
    }
    double largest = 0, square = 0;
    for (const double entry : row) largest = std::max(largest, std::abs(entry));
    if (largest == 0) continue;
    for (double& entry : row) entry /= largest;  // So that no square overflows or vanishes.
    for (const double entry : row) square += entry * entry;
    for (double& entry : row) entry /= std::sqrt(square);
  }
}

}  // namespace curiopt
