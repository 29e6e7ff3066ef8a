// The steps of SGD for the models that score each cell alone. Each returns the sum of |prediction|.
#pragma once

#include <cmath>
#include <limits>

#include "curiopt/models/factorization/rows.hpp"

namespace curiopt {

// The fields of these four are as in steps.py.
struct Triples {
  Codes users, positives;
  Matrix<const Code> negatives;
};

struct Factors {
  Matrix<float> p, q;
  Array<float> b;
};

struct Cells {
  Codes row, column;
  Singles target, weight;
};

struct Side {
  Matrix<float> factors;
  Array<float> bias;
  Singles penalty;
};

// Ranking-MF: a step on each positive, then one on its hardest negative.
inline double rankingSteps(Triples triples, Factors factors, Array<float> userBias, float rate,
                           float regularization) {
  const auto [users, positives, negatives] = triples;
  const auto [p, q, b] = factors;
  const Rows rows(p, q);
  const float keep = 1 - rate * regularization;
  Pacer pacer;
  double size = 0;
  for (Int t = 0; t < users.size(); ++t) {
    const Int soon = std::min(t + kAhead, users.size() - 1), u = users[t];
    rows.fetch(rowOf(p, users[soon]), rowOf(q, positives[soon]));
    float* const user = rowOf(p, u);
    const auto scoreOf = [&](Code i) { return userBias[u] + factors.b[i] + rows.dot(user, rowOf(factors.q, i)); };
    // Its step is worked out while the negatives are compared.
    const float likedScore = scoreOf(positives[t]), likedStep = rate * (1 - logistic(likedScore));
    Code hardest = negatives[0][t];
    float highest = -std::numeric_limits<float>::infinity();
    for (Int drawn = 0; drawn < negatives.height(); ++drawn) {
      rows.fetch(rowOf(q, negatives[drawn][soon]));
      const Code j = negatives[drawn][t];
      const float score = b[j] + rows.dot(user, rowOf(q, j));
      hardest = score > highest ? j : hardest;
      highest = std::max(highest, score);
    }
    const auto move = [&](Code i, float step) {
      rows.exchange(user, keep, rowOf(factors.q, i), keep, step);
      userBias[u] += step;
      factors.b[i] = keep * factors.b[i] + step;
    };
    move(positives[t], likedStep);
    const float hardestScore = scoreOf(hardest);
    move(hardest, -rate * logistic(hardestScore));
    size += std::abs(likedScore) + std::abs(hardestScore);
    pacer.spend(negatives.height() * rows.width() / kLanes);
  }
  return size;
}

// The squared error: a step for each cell in turn. Biases move only if `biased`.
inline double squaredSteps(Cells cells, Side left, Side right, float rate, bool biased) {
  const Rows rows(left.factors, right.factors);
  double size = 0;
  for (Int t = 0; t < cells.row.size(); ++t) {
    const Int soon = std::min(t + kAhead, cells.row.size() - 1), u = cells.row[t], i = cells.column[t];
    rows.fetch(rowOf(left.factors, cells.row[soon]), rowOf(right.factors, cells.column[soon]));
    float *const p = rowOf(left.factors, u), *const q = rowOf(right.factors, i);
    const float prediction = left.bias[u] + right.bias[i] + rows.dot(p, q);
    const float step = rate * cells.weight[t] * (cells.target[t] - prediction);
    const float keepP = 1 - rate * left.penalty[u], keepQ = 1 - rate * right.penalty[i];
    rows.exchange(p, keepP, q, keepQ, step);
    if (biased) {
      left.bias[u] = keepP * left.bias[u] + step;
      right.bias[i] = keepQ * right.bias[i] + step;
    }
    size += std::abs(prediction);
  }
  return size;
}

}  // namespace curiopt
