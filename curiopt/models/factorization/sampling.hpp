// Drawing users, their positives, and negatives that are never positives. sampling.py builds the samplers.
#pragma once

#include <algorithm>
#include <numeric>

#include "curiopt/data/arrays.hpp"

namespace curiopt {

// Walker's table: rows of (chance in 2^32, outcome, outcome otherwise).
using AliasTable = Matrix<const std::uint32_t>;

// Tops up each slot from the heaviest outcome, which itself waits for a top-up once it falls below 1. Masses rise.
inline void pairLightWithHeavy(Array<double> mass, Matrix<std::uint32_t> table) {
  for (Int light = 0, heavy = mass.size() - 1; light < heavy;) {
    const Int slot = mass[heavy] < 1 ? heavy-- : light++;
    table[slot][0] = static_cast<std::uint32_t>(std::min(std::max(0.0, mass[slot]) * 0x1p32, 0x1p32 - 1));
    table[slot][2] = table[heavy][1];
    mass[heavy] -= 1 - mass[slot];
  }
}

// SplitMix64.
struct Random {
  std::uint64_t state;

  static Int below(std::uint64_t word, Int count) { return static_cast<Int>((word >> 32) * count >> 32); }

  std::uint64_t next() {
    std::uint64_t word = state += 0x9E3779B97F4A7C15;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
    return word ^ (word >> 31);
  }

  Code pick(AliasTable table) {
    const std::uint64_t word = next();
    const std::uint32_t* slot = table[0].slice(0, 3).begin() + 3 * below(word, table.height());
    // The sign of a difference, because a comparison would become a branch that cannot be predicted.
    return static_cast<Code>(slot[2 - (((word & 0xFFFFFFFF) - slot[0]) >> 63)]);
  }
};

struct Positives {
  AliasTable visits;
  Ints burst, starts;
  Codes item;
};

// Fills `users` and `items` with whole bursts, at least `count` samples. Returns their number.
inline Int drawPositives(Positives sampler, Array<std::uint64_t> stream, Int count, Array<Code> users,
                         Array<Code> items) {
  Random random{stream[0]};
  Int filled = 0;
  while (filled < count) {
    const Code user = random.pick(sampler.visits);
    users[filled++] = user;
    for (Int left = sampler.burst[user]; left > 1; --left) users[filled++] = user;
  }
  for (Int sample = 0; sample < filled; ++sample) {
    const Int first = sampler.starts[users[sample]], count = sampler.starts[users[sample] + 1] - first;
    items[sample] = sampler.item[first + Random::below(random.next(), count)];
  }
  stream[0] = random.state;
  return filled;
}

struct Negatives {
  AliasTable table;
  Ints weightBeforeItem, weightBeforePair, starts;
  Codes item;
  Array<const std::uint8_t> bits;
  bool wraps;

  [[nodiscard]] Code marked(Code user, Code drawn) const {
    const Int cell = user * table.height() + drawn;
    return bits.begin()[(cell >> 3) & (bits.size() - 1)] >> (cell & 7) & 1;
  }

  // One negative without rejection, by two binary searches, however little weight the user has left.
  [[nodiscard]] Code invert(Code user, std::uint64_t word) const {
    const Codes liked = item.part(starts, user);
    const auto likedBefore = [&](Int place) {
      return weightBeforePair[starts[user] + place] - weightBeforePair[starts[user]];
    };
    const Int left = weightBeforeItem[weightBeforeItem.size() - 1] - likedBefore(liked.size());
    require(left > 0);
    const Int target = static_cast<Int>(word >> 1) % left;
    const auto passed = [&](const Code& own) {
      return weightBeforeItem[own] - likedBefore(&own - liked.begin()) <= target;
    };
    const Int skipped = likedBefore(std::ranges::partition_point(liked, passed) - liked.begin());
    return static_cast<Code>(std::ranges::upper_bound(weightBeforeItem, target + skipped) - weightBeforeItem.begin() -
                             1);
  }
};

// Fills `items` with a negative for each of `users`, who must all have one.
//
// Each round draws for all that are pending, and keeps the rejected for the next. The loops are short, and no branch
// in them waits on a cache miss, so the processor overlaps the misses. The few that remain are drawn by inversion.
inline void drawNegatives(Negatives sampler, Array<std::uint64_t> stream, Codes users, Array<Code> items) {
  constexpr int kRounds = 4;
  require(items.size() == users.size() && users.size() < 1 << 30 && sampler.bits.size() > 0);
  const Code* const user = users.begin();
  Code* const item = items.begin();
  Random random{stream[0]};
  std::vector<Code> pending(users.size());
  std::iota(pending.begin(), pending.end(), 0);
  for (int round = 0; round < kRounds; ++round) {
    for (const Code sample : pending) item[sample] = random.pick(sampler.table);
    for (Code& sample : pending) sample |= sampler.marked(user[sample], item[sample]) - 1;
    Int rejected = 0;
    for (const Code sample : pending) {
      pending[rejected] = sample;
      rejected += static_cast<Int>(sample >= 0);
    }
    pending.resize(rejected);
    if (!sampler.wraps) continue;
    std::erase_if(pending, [&](Code sample) {
      return !std::ranges::binary_search(sampler.item.part(sampler.starts, user[sample]), item[sample]);
    });
  }
  for (const Code sample : pending) items[sample] = sampler.invert(users[sample], random.next());
  stream[0] = random.state;
}

}  // namespace curiopt
