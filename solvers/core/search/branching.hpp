// What to branch on: whether an item is listed, in which section, or how many lie on the lighter side of a weight.
//
// Each candidate is scored by the product of its two penalties. Where value is a smooth function of weight, fixing
// one item barely moves the bound, since another of nearly its weight stands in. A count of the lighter items does.
//
// A branch splits a whole number into `<= value` and `>= value + 1`, so the choice affects no proof.
#pragma once

#include <optional>
#include <vector>

#include "search/formulation.hpp"

namespace curiopt {

struct Branch {
  int variable;
  double value;
  bool aboveFirst;
  Item item{-1};         // Set if the branch decides whether this item is listed,
  bool inverse = false;  // and then whether the variable is 1 less the item's.
};

class Branching {
 public:
  // Each reads the solution that the formulation last separated, and gives nothing if that is whole.
  // `gap` is what a child must lose to be pruned.
  std::optional<Branch> onItems(const Formulation& formulation, const Columns& columns, Relaxation& relaxation,
                                double gap, Effort effort);
  std::optional<Branch> onSections(const Formulation& formulation, const Columns& columns, Relaxation& relaxation,
                                   double gap, Effort effort);
  // Any binary that is not fixed, for a node whose relaxation says nothing.
  static std::optional<Branch> onAnyCell(const Relaxation& relaxation);

 private:
  // Scores the sum of `sum_`, and keeps it if it is the best so far.
  void consider(Relaxation& relaxation, double value, Item item, Effort effort);
  void considerCounts(const Formulation& formulation, Relaxation& relaxation, int row, Effort effort);
  std::optional<Branch> chosen(Relaxation& relaxation);

  std::vector<int> sum_, best_;
  std::vector<Part> fractional_;
  double gap_ = 0, score_ = 0, value_ = 0;
  bool up_ = false;
  Item item_{-1};
  Inequality row_;
};

// Whether putting the first item in the second's place never hurts. Then some best list holds the first wherever it
// holds the second, so the search need not try both.
bool dominates(const Program& program, Item first, Item second);

}  // namespace curiopt
