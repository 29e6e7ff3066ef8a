// Sorting candidates into an order that no order of the input rows can change, and scaling their scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "curiopt/data/running.hpp"

namespace curiopt {

// The same scores as `masks` in data/scores.py.
inline bool isMask(double score) { return score <= -1.79e308 || (-3.41e38 <= score && score <= -3.39e38); }

// Scales one user's falling scores to [0, 1]. A wild one becomes -1 or 2, and true is returned.
//
// The range starts as the middle of the distinct scores, without a tenth of them, or two, at each end. It then takes
// in each next score that is not wild. No score up to 1 is wildly high, since it may be a probability.
inline bool scale(Array<double> scores) {
  // A score is wild if it lies so many times the others' range below or above them. Counts have long upper tails.
  constexpr double kWildBelow = 50, kWildAbove = 1000;
  if (scores.size() == 0) return false;
  for (double& score : scores) score *= 0.5;  // So that no difference of two finite scores overflows.
  std::vector<double> distinct(scores.begin(), scores.end());
  const Int count = std::unique(distinct.begin(), distinct.end()) - distinct.begin();
  Int first = std::min(std::max<Int>(2, count / 10), (count - 1) / 2), last = count - 1 - first;
  while (true) {
    const double above = first > 0 ? distinct[first - 1] - distinct[first] : kInfinity;
    const double below = last + 1 < count ? distinct[last] - distinct[last + 1] : kInfinity;
    double span = last > first ? distinct[first] - distinct[last] : std::min(above, below);
    // So few scores may be close by chance, so their size counts as range too.
    if (last - first < 3) span = std::max({span, std::abs(distinct[first]), std::abs(distinct[last])});
    if (first > 0 && (above / kWildAbove <= span || distinct[first - 1] <= 0.5)) {
      --first;
    } else if (last + 1 < count && below / kWildBelow <= span) {
      ++last;
    } else {
      break;
    }
  }
  const double high = distinct[first], low = distinct[last];
  for (double& score : scores)
    score = score < low ? -1 : score > high ? 2 : high > low ? (score - low) / (high - low) : 1;
  return last - first + 1 < count;
}

// Each user's rows by falling score, then by item and `lastKey`, with the best row of each item that no row masks.
// Returns the rows, the users' offsets into them, the scaled scores, and the fields of `Findings` in sorting.py.
inline auto arrange(Codes user, Codes item, std::uint32_t users, std::uint32_t items, Floats score, Floats lastKey) {
  struct Entry {
    double score;
    Int row;
  };
  std::vector<Int> rows(user.size()), offsets(Int{users} + 1), holders(items, -1);
  std::vector<double> relevance(user.size());
  std::vector<Entry> entries;
  const Array<Int> ends = Array<Int>(offsets).slice(1, std::ssize(offsets));
  // An item's holder is the last user who listed it or, counted on from `users`, who masked it.
  const Array<Int> holder(holders);
  for (const Code owner : user) ++ends[owner];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Int{0});
  for (Int row = 0; row < user.size(); ++row) Array<Int>{rows}[ends[user[row]]++] = row;

  const auto tieBreak = [&](Int row) {
    return std::tuple(item[row], std::isnan(lastKey[row]) ? 0 : lastKey[row], row);
  };
  const auto before = [&](const Entry& left, const Entry& right) {
    return left.score != right.score ? left.score > right.score : tieBreak(left.row) < tieBreak(right.row);
  };
  Int done = 0, kept = 0, masked = 0, repeated = 0, tied = 0, wild = 0, unusable = 0;
  Pacer pacer;
  for (Int owner = 0; owner < ends.size(); ++owner) {
    entries.clear();
    entries.reserve(ends[owner] - done);
    for (; done < ends[owner]; ++done) {
      const Int row = rows[done];
      if (isMask(score[row])) holder[item[row]] = users + owner;
      if (score[row] < kInfinity) entries.push_back({score[row], row});
      unusable += score[row] < kInfinity ? 0 : 1;
    }
    if (!std::ranges::is_sorted(entries, before)) std::ranges::sort(entries, before);
    const Int start = kept;
    bool ties = false;
    for (const auto [value, row] : entries) {
      Int& held = holder[item[row]];
      if (held == users + owner || held == owner) {
        ++(held == owner ? repeated : masked);
        continue;
      }
      ties = ties || (kept > start && value == relevance[kept - 1]);
      held = owner;
      rows[kept] = row;
      relevance[kept++] = value;
    }
    ends[owner] = kept;
    tied += ties ? 1 : 0;
    wild += scale(Array<double>(relevance).slice(start, kept)) ? 1 : 0;
    pacer.spend(4 * std::ssize(entries));
  }
  rows.resize(kept);
  relevance.resize(kept);
  return std::tuple(std::move(rows), std::move(offsets), std::move(relevance),
                    std::tuple(masked, repeated, tied, wild, unusable));
}

// Each user's sorted scores as even steps from 1 down to 0. Equal scores share the mean of their steps.
inline std::vector<double> scaledRanks(Floats scores, Ints offsets) {
  std::vector<double> relevance;
  for (Int user = 0; user + 1 < offsets.size(); ++user) {
    const Floats own = scores.part(offsets, user);
    for (Int first = 0, last = 0; last < own.size(); ++last) {
      if (last + 1 < own.size() && own[last + 1] == own[last]) continue;
      const Int count = last + 1 - first;
      const double middle = 0.5 * static_cast<double>(first + last);
      relevance.insert(relevance.end(), count,
                       count == own.size() ? 1 : 1 - middle / static_cast<double>(own.size() - 1));
      first = last + 1;
    }
  }
  return relevance;
}

}  // namespace curiopt
