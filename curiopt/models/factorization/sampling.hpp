// Drawing users, their positives, and negatives that are never positives. sampling.py builds the samplers.
#pragma once

#include <algorithm>
#include <numeric>

#include "curiopt/data/running.hpp"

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

// How many draws ahead their memory is fetched.
inline constexpr int kDrawsAhead = 24;

// SplitMix64, whose later words are known without those between.
struct Random {
  static constexpr std::uint64_t kStride = 0x9E3779B97F4A7C15;
  std::uint64_t state;

  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
    return word ^ (word >> 31);
  }

  static Int below(std::uint64_t word, Int count) { return static_cast<Int>((word >> 32) * count >> 32); }

  std::uint64_t next() { return mix(state += kStride); }

  Code pick(AliasTable table) {
    const std::uint64_t word = next();
    prefetch(table[below(mix(state + kDrawsAhead * kStride), table.height())].begin());
    const auto slot = table[below(word, table.height())];
    return static_cast<Code>(slot[1 + static_cast<Int>((word & 0xFFFFFFFF) >= slot[0])]);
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
  std::vector<const Code*> drawn(filled);
  for (Int sample = 0; sample < filled; ++sample) {
    const Codes liked = sampler.item.part(sampler.starts, users[sample]);
    drawn[sample] = &liked[Random::below(random.next(), liked.size())];
  }
  std::ranges::transform(drawn, items.slice(0, filled).begin(), [](const Code* item) { return *item; });
  stream[0] = random.state;
  return filled;
}

struct Negatives {
  AliasTable table;
  Ints weightBeforeItem, weightBeforePair, starts;
  Codes item;
  Array<const std::uint8_t> bits;
  bool wraps;

  [[nodiscard]] Int cellOf(Code user, Code drawn) const { return user * table.height() + drawn; }
  [[nodiscard]] const std::uint8_t& byteOf(Int cell) const { return bits[(cell >> 3) & (bits.size() - 1)]; }

  [[nodiscard]] bool likes(Code user, Code drawn) const {
    const Int cell = cellOf(user, drawn);
    const bool marked = (byteOf(cell) >> (cell & 7) & 1) != 0;
    return wraps && marked ? std::ranges::binary_search(item.part(starts, user), drawn) : marked;
  }

  // One negative without rejection, by two binary searches, however little weight the user has left.
  [[nodiscard]] Code invert(Code user, std::uint64_t word) const {
    const Codes liked = item.part(starts, user);
    const auto likedBefore = [&](Int place) { return weightBeforePair[starts[user] + place] - weightBeforePair[starts[user]]; };
    const Int left = weightBeforeItem[weightBeforeItem.size() - 1] - likedBefore(liked.size());
    require(left > 0);
    const Int target = static_cast<Int>(word >> 1) % left;
    const auto passed = [&](const Code& own) { return weightBeforeItem[own] - likedBefore(&own - liked.begin()) <= target; };
    const Int skipped = likedBefore(std::ranges::partition_point(liked, passed) - liked.begin());
    return static_cast<Code>(std::ranges::upper_bound(weightBeforeItem, target + skipped) - weightBeforeItem.begin() - 1);
  }
};

// Fills `items` with a negative for each of `users`, who must all have one.
//
// Each round draws for all that are pending, and keeps the rejected for the next. The few that remain are inverted.
inline void drawNegatives(Negatives sampler, Array<std::uint64_t> stream, Codes users, Array<Code> items) {
  constexpr int kRounds = 4;
  Random random{stream[0]};
  std::vector<Code> pending(users.size());
  std::iota(pending.begin(), pending.end(), 0);
  for (int round = 0; round < kRounds; ++round) {
    for (const Code sample : pending) items[sample] = random.pick(sampler.table);
    Int rejected = 0;
    for (Int place = 0; place < std::ssize(pending); ++place) {
      const Code sample = pending[place], soon = pending[std::min(place + kDrawsAhead, std::ssize(pending) - 1)];
      prefetch(&sampler.byteOf(sampler.cellOf(users[soon], items[soon])));
      if (sampler.likes(users[sample], items[sample])) pending[rejected++] = sample;
    }
    pending.resize(rejected);
  }
  for (const Code sample : pending) items[sample] = sampler.invert(users[sample], random.next());
  stream[0] = random.state;
}

}  // namespace curiopt
