// One SGD step for each triple, for the three predictors of Lu et al. (Eq. 6 to 8).
//
// With the margin x = r_ui - r_uj, a step moves each parameter that x depends on by
// rate * (-l'(x) * dx/dparameter - regularization * parameter). The user's bias cancels in x.
// Each function returns the sum of |x|, by which divergence is noticed.
#pragma once

#include "curiopt/models/factorization/steps.hpp"
#include "curiopt/models/top_n.hpp"

namespace curiopt {

struct Descent {
  float rate, regularization;
  bool hinge;

  [[nodiscard]] float keep() const { return 1 - rate * regularization; }
  // The rate times minus the slope of the hinge loss (Eq. 4) or the logistic loss (Eq. 3).
  [[nodiscard]] float step(float margin) const {
    return rate * (hinge ? static_cast<float>(margin < 1) : logistic(-margin));
  }
};

// The parameters of triple t that all three predictors have.
struct Sample {
  Sample(const Triples& triples, const Factors& factors, const Rows& rows, Int t)
      : i(triples.positives[t]),
        j(triples.negatives[0][t]),
        user(rowOf(factors.p, triples.users[t])),
        liked(rowOf(factors.q, i)),
        other(rowOf(factors.q, j)),
        bias(factors.b.begin()) {
    require(factors.b.size() == factors.q.height());
    const Int soon = std::min(t + kAhead, triples.users.size() - 1);
    rows.fetch(rowOf(factors.p, triples.users[soon]), rowOf(factors.q, triples.positives[soon]),
               rowOf(factors.q, triples.negatives[0][soon]));
  }

  // `implied(at)` is what the predictor adds to the user's factor.
  [[nodiscard]] float margin(const Rows& rows, const auto& implied) const {
    return rows.sum([&](Int at) { return (user[at] + implied(at)) * (liked[at] - other[at]); }) + bias[i] - bias[j];
  }

  void move(const Rows& rows, const auto& implied, float step, float keep) const {
    rows.each([&](Int at) {
      const float own = user[at], pull = step * (own + implied(at)), up = liked[at], down = other[at];
      user[at] = keep * own + step * (up - down);
      liked[at] = keep * up + pull;
      other[at] = keep * down - pull;
    });
    bias[i] = keep * bias[i] + step;
    bias[j] = keep * bias[j] - step;
  }

  Code i, j;
  float *user, *liked, *other, *bias;
};

// Adding minus zero changes no number, so the compiler leaves it out.
inline constexpr auto kNothingImplied = [](Int /*at*/) { return -0.0F; };

inline Int endOfBurst(Codes users, Int first) {
  return std::find_if(&users[first], users.end(), [&](Code user) { return user != users[first]; }) - users.begin();
}

// Eq. 6: r_ui = b_i + q_i . p_u.
inline double svdSteps(Triples triples, Factors factors, Descent descent) {
  const Rows rows(factors.p, factors.q);
  double size = 0;
  for (Int t = 0; t < triples.users.size(); ++t) {
    const Sample sample(triples, factors, rows, t);
    const float margin = sample.margin(rows, kNothingImplied);
    sample.move(rows, kNothingImplied, descent.step(margin), descent.keep());
    size += std::abs(margin);
  }
  return size;
}

// Eq. 7: r_ui = b_i + q_i . (p_u + z_u), where z_u = |R(u)|^-1/2 * the sum of y_j over R(u). The y_j learn at `pace`
// times the rate.
//
// Within a burst of one user's samples, every y_j of R(u) shrinks by the same factor and gains the same vector. So
// the steps are taken on z_u alone and handed to the y_j once, at the end, with the very result of taking each.
inline double svdppSteps(Triples triples, Factors factors, Descent descent, Pattern rated, Matrix<float> y,
                         float pace) {
  const Rows rows(factors.p, factors.q, y);
  const float keepY = 1 - pace * descent.rate * descent.regularization;
  std::vector<float> before, now, next(rows.width());
  double size = 0;
  for (Int t = 0; t < triples.users.size();) {
    const Codes history = rated[triples.users[t]];
    const float norm = 1 / std::sqrt(static_cast<float>(history.size()));
    before.assign(rows.width(), 0);
    for (Int n = 0; n < history.size(); ++n) {
      rows.fetch(rowOf(y, history[std::min(n + kAhead, history.size() - 1)]));
      rows.mix(before.data(), 1, rowOf(y, history[n]), norm);
    }
    now = before;
    double shrunk = 1;
    for (const Int end = endOfBurst(triples.users, t); t < end; ++t) {
      const Sample sample(triples, factors, rows, t);
      const auto implied = [z = now.data()](Int at) { return z[at]; };
      const float margin = sample.margin(rows, implied), step = descent.step(margin), stepY = pace * step;
      rows.each([&, z = next.data()](Int at) {
        z[at] = keepY * implied(at) + stepY * (sample.liked[at] - sample.other[at]);
      });
      sample.move(rows, implied, step, descent.keep());
      now.swap(next);
      shrunk *= keepY;
      size += std::abs(margin);
    }
    rows.mix(now.data(), 1, before.data(), static_cast<float>(-shrunk));
    for (const Code item : history) rows.mix(rowOf(y, item), static_cast<float>(shrunk), now.data(), norm);
  }
  return size;
}

// Eq. 8: r_ui = b_i + q_i . p_u + |R(u, i; k)|^-1/2 * the sum of c_ij over R(u, i; k). `c` has the places of
// `neighbours`, in which the spare ones hold the number of items.
//
// R(u) is marked once for a burst of the user's samples, so that testing a neighbour is one read.
inline double svdnbrSteps(Triples triples, Factors factors, Descent descent, Pattern rated,
                          Matrix<const Code> neighbours, Matrix<float> c) {
  const Rows rows(factors.p, factors.q), near(c, neighbours);
  const float decay = descent.rate * descent.regularization;
  std::vector<std::uint8_t> marks(c.height() + 1);
  std::vector<int> likedHits(near.width()), otherHits(near.width());
  const Array<std::uint8_t> marked(marks);
  // Puts 1 in `hits` for each of the item's neighbours in R(u), and returns |R(u, i; k)|^-1/2.
  const auto findHits = [&](Code item, int* hits) {
    int count = 0;
#pragma GCC unroll 8
    for (const Code neighbour : neighbours[item]) count += * hits++ = marked[neighbour];
    return 1 / std::sqrt(static_cast<float>(std::max(count, 1)));
  };
  const auto moveHits = [&](float* weights, const int* hits, float step) {
    near.each([=](Int at) { weights[at] += static_cast<float>(hits[at]) * (step - decay * weights[at]); });
  };
  double size = 0;
  for (Int t = 0; t < triples.users.size();) {
    const Codes history = rated[triples.users[t]];
    for (const Code item : history) marked[item] = 1;
    for (const Int end = endOfBurst(triples.users, t); t < end; ++t) {
      const Sample sample(triples, factors, rows, t);
      const Int soon = std::min(t + kAhead, triples.users.size() - 1);
      for (const Code coming : {triples.positives[soon], triples.negatives[0][soon]}) {
        near.fetch(neighbours[coming].begin(), rowOf(c, coming));
      }
      const float likedNorm = findHits(sample.i, likedHits.data()), otherNorm = findHits(sample.j, otherHits.data());
      const float margin = sample.margin(rows, kNothingImplied) +
                           likedNorm * near.dot(rowOf(c, sample.i), likedHits.data()) -
                           otherNorm * near.dot(rowOf(c, sample.j), otherHits.data());
      const float step = descent.step(margin);
      sample.move(rows, kNothingImplied, step, descent.keep());
      moveHits(rowOf(c, sample.i), likedHits.data(), likedNorm * step);
      moveHits(rowOf(c, sample.j), otherHits.data(), -otherNorm * step);
      size += std::abs(margin);
    }
    for (const Code item : history) marked[item] = 0;
  }
  return size;
}

}  // namespace curiopt
