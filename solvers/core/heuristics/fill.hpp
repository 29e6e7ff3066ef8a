// The greedy fill: each rank in turn takes the best item that breaks no hard row, and gives way least.
//
// It looks ahead only to refuse an item after which some row is sure to break. So wherever a plain greedy loop
// finds a list, this finds the same one.
#pragma once

#include <span>

#include "program/meter.hpp"
#include "program/program.hpp"

namespace curiopt {

struct FillOptions {
  // What makes an item the best, in place of its worth less what it adds to the penalties and pairs.
  std::span<const double> preference;
  // Prefer an item that takes at most an equal share, among the places left, of what is left of every budget.
  bool sharing = false;
  bool lookingAhead = true;
};

// The list so far, which is short if some rank could take no item.
List fill(const Program& program, const FillOptions& options, Effort effort);

// Whether the only rows are hard caps on groups that share no item. They form a matroid, so the fill finds the best
// list, under any discount, and is short only if there is none (Edmonds, 1971).
bool isMatroid(const Program& program);

}  // namespace curiopt
