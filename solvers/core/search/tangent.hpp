// A linear bound on what a section's items are worth under a discount, so that its ranks need no variables.
//
// Give each rank a price. An item then adds at most its worth less the price at the rank where that is greatest, and
// the prices are paid back, since every rank is filled. That bounds every list, whatever the prices. It is exact for
// a list in which each item has the rank that it would choose, and off by a term of second order near that list.
//
// Prices are kept as thresholds: the value at which an item would move up from one rank to the next.
#pragma once

#include <span>
#include <vector>

#include "search/sections.hpp"

namespace curiopt {

class Tangent {
 public:
  // It touches the list in which the most valuable items have the ranks of greatest weight.
  void reset(const Program& program, const Sections& sections);
  // Moves this share of the way to touching a solution.
  void turnTo(std::span<const Part> parts, double share);
  [[nodiscard]] double cost(Cell cell) const;
  void costs(std::span<const Cell> cells, std::vector<double>& costs) const;
  // What the cost would be if the item's rank were known.
  [[nodiscard]] double most(Cell cell, Rank rank) const;

 private:
  // A section's ranks by falling weight. Each has its threshold to the next.
  struct Ladder {
    std::vector<Rank> ranks;
    std::vector<double> thresholds;
    double rounding = 0;
  };

  void price(Ladder& ladder);

  const Program* program_ = nullptr;
  std::vector<Ladder> ladders_;
  std::vector<double> prices_;  // They add up to 0 in each section.
};

}  // namespace curiopt
