// Novelty (Zhao and Lee, Eq. 2 to 5), and the curiousness that a Wundt curve gives it.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "curiopt/data/elementary.hpp"
#include "curiopt/data/running.hpp"

namespace curiopt {

// The columns of an item's keys, as in catalogue.py.
inline constexpr int kItem = 0, kArtist = 1, kFirstTag = 2, kKeys = 8;

// Time is in microseconds.
struct Rates {
  double item, artist, tag, time;
  double frequencyWeight, recencyWeight, dissimilarityWeight;
};

// What a user's history says of one key. Both are 1 for a key that it lacks.
struct Strangeness {
  double rare = 1, forgotten = 1;
};

struct Plays {
  Int count, last;

  [[nodiscard]] Strangeness at(Int now, int place, const Rates& rates) const {
    if (count <= 0) return {};
    const double rate = place == kItem ? rates.item : place == kArtist ? rates.artist : rates.tag;
    const double exponent = rate * static_cast<double>(count);
    const auto age = static_cast<double>(static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(last));
    return {exponent < 50 ? exponential(-exponent) : 0.0, 1 - exponential(-rates.time * age)};
  }
};

// Dissimilarity is NaN without tags.
struct Novelty {
  double novelty, frequency, recency, dissimilarity;
};

// Of an item with these keys, where -1 is none. `strangeness(place, key)` reads the user's history.
Novelty noveltyOf(Codes keys, const Rates& rates, const auto& strangeness) {
  auto [frequency, recency] = keys[kItem] < 0 ? Strangeness{} : strangeness(kItem, keys[kItem]);
  if (keys[kArtist] >= 0) {
    const Strangeness artist = strangeness(kArtist, keys[kArtist]);
    frequency = (frequency + artist.rare) / 2;   // Eq. 3
    recency = (recency + artist.forgotten) / 2;  // Eq. 4
  }
  double dissimilarity = 0;
  int tags = 0;
  for (; tags < kKeys - kFirstTag && keys[kFirstTag + tags] >= 0; ++tags) {
    const Strangeness tag = strangeness(kFirstTag, keys[kFirstTag + tags]);
    dissimilarity += tag.rare + tag.forgotten;
  }
  const double total = rates.frequencyWeight * frequency + rates.recencyWeight * recency;
  const double weight = rates.frequencyWeight + rates.recencyWeight;
  if (tags == 0) {
    const double novelty = weight > 0 ? total / weight : (frequency + recency) / 2;
    return {novelty, frequency, recency, std::numeric_limits<double>::quiet_NaN()};
  }
  dissimilarity /= 2 * tags;  // Eq. 5
  const double novelty = (total + rates.dissimilarityWeight * dissimilarity) / (weight + rates.dissimilarityWeight);
  return {novelty, frequency, recency, dissimilarity};  // Eq. 2
}

// The density of a peaked or flat Beta(alpha, beta) over its largest value. `curve(n)` gives stimulus n's pair.
void fillCuriousness(const double* stimuli, const auto& curve, Array<double> curiousness) {
  vectorised([&, exponents = curiousness.begin()] {
#pragma omp simd
    for (Int n = 0; n < curiousness.size(); ++n) {
      const double rise = curve(n).first - 1, fall = curve(n).second - 1, stimulus = stimuli[n];
      const double exponent =
          rise * logarithm(stimulus * (rise + fall) / rise) + fall * logarithm((1 - stimulus) * (rise + fall) / fall);
      exponents[n] = rise + fall == 0 ? 0 : stimulus <= 0 || stimulus >= 1 ? -kInfinity : exponent;
    }
  });
  for (double& value : curiousness) value = value < 0 ? exponential(value) : 1;
}

// Each stimulus under a curve of its own.
inline std::vector<double> curiousnessOf(Floats stimuli, Floats alpha, Floats beta) {
  require(alpha.size() == stimuli.size() && beta.size() == stimuli.size());
  std::vector<double> curiousness(stimuli.size());
  const auto curve = [&](Int n) { return std::pair(alpha.begin()[n], beta.begin()[n]); };
  fillCuriousness(stimuli.begin(), curve, Array<double>(curiousness));
  return curiousness;
}

// A row of moments.py's totals for each range of the stimuli.
inline std::vector<Int> addUp(Floats stimuli, Ints starts, Ints ends) {
  constexpr Int kLowHalf = (1 << 30) - 1;
  std::vector<Int> totals;
  for (Int row = 0; row < starts.size(); ++row) {
    std::array<Int, 5> sums{};
    for (const double value : stimuli.slice(starts[row], ends[row])) {
      require(value >= 0 && value <= 2);
      const auto plain = static_cast<Int>(value * 0x1p60), square = static_cast<Int>(value * value * 0x1p60);
      sums = {sums[0] + 1, sums[1] + (plain >> 30), sums[2] + (plain & kLowHalf), sums[3] + (square >> 30),
              sums[4] + (square & kLowHalf)};
    }
    totals.insert(totals.end(), sums.begin(), sums.end());
  }
  return totals;
}

}  // namespace curiopt
