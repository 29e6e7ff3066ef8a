// What a cap in every window implies for the number of its members in a run of ranks.
#pragma once

#include <algorithm>

namespace curiopt {

struct Window {
  int width, limit;

  // The most members that so many ranks can hold. Fewer ranks than the width are one window.
  [[nodiscard]] int capacity(int ranks) const { return limit * (ranks / width) + std::min(limit, ranks % width); }

  // A lower bound on the excess over all windows, which is convex in the number of members.
  //
  // Each member beyond the capacity adds at least 1. And the windows that start at one offset do not overlap, so
  // between them they hold all the members but those in the ranks that they leave uncovered.
  [[nodiscard]] int leastExcess(int members, int ranks) const {
    int total = 0;
    for (int offset = 0; offset < width && offset + width <= ranks && members > capacity(ranks); ++offset) {
      const int windows = (ranks - offset) / width;
      total += std::max(0, members - (ranks - width * windows) - limit * windows);
    }
    return std::max(total, members - capacity(ranks));
  }
};

}  // namespace curiopt
