// A program as a relaxation: a binary for each item and section, an equality for each section, and lazy rows.
//
// The relaxation starts with the equalities alone, and a row is written only once a solution breaks it. So hundreds
// of caps, or thousands of windows, cost only the few that bind.
//
// Everything here rounds outwards: every list that the recheck accepts is feasible in the relaxation, and is worth
// at least as much there.
#pragma once

#include <span>
#include <vector>

#include "program/recheck.hpp"
#include "search/cuts.hpp"
#include "search/relaxation.hpp"
#include "search/sections.hpp"
#include "search/tangent.hpp"

namespace curiopt {

// Each coefficient that is not a whole number falls by this share: the tolerance, and the rounding of the recheck.
inline constexpr double kEasing = kTolerance + 32 * kEpsilon;

class Formulation {
 public:
  // With the whole list as one section.
  void reset(const Program& program, Effort effort);
  // With finer sections. `room` says for each present cell how much more a list that holds it can afford to lose,
  // and the cells that would lose more are left out.
  void refine(Layout layout, std::span<const double> room, Effort effort);
  // Moves the discount's tangent towards the solution, if a whole move would lower its bound there by `leastGain`.
  bool turnTangent(Relaxation& relaxation, double share, double leastGain, Effort effort);
  // Writes the binaries and the equalities.
  void load(Relaxation& relaxation);
  // Rounds limits down to their grids, and turns on the cuts. Returns whether the relaxation may have changed.
  bool strengthen(Effort effort);
  // Adds the rows that the relaxation's solution breaks, and returns whether there were any.
  bool separate(const Columns& columns, Relaxation& relaxation, Effort effort);
  // Excludes the set of items in the solution or, `byCell`, that set in those sections. False if there is no room.
  bool exclude(const Columns& columns, Relaxation& relaxation, bool byCell);

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] const Sections& sections() const { return sections_; }
  [[nodiscard]] const Columns& all() const { return all_; }
  // The solution that was last separated, by cell and by item.
  [[nodiscard]] std::span<const Part> parts() const { return parts_; }
  [[nodiscard]] std::span<const Entry> amounts() const { return amounts_; }
  [[nodiscard]] double limit(RowId id) const { return limits_[id]; }
  [[nodiscard]] bool rounded() const { return rounded_; }
  // Whether every objective is a whole number.
  [[nodiscard]] bool whole() const { return whole_; }

 private:
  void layOut(Layout layout, auto keeps, Effort effort);
  void setLimit(RowId id);
  [[nodiscard]] bool isExact(RowId id, double limit) const;
  void readSolution(const Columns& columns, Relaxation& relaxation);
  // Begins `row_` with these entries, in the sections for which `counts` holds.
  void write(const Columns& columns, std::span<const Entry> entries, double limit, bool exact, auto counts);
  void writeSteps(RowId id, double greatestExcess);
  void writeWindowSteps(RowId id);
  void separateRows(const Columns& columns, Relaxation& relaxation, Effort effort);
  void separateWindows(const Columns& columns, Relaxation& relaxation, Effort effort);
  void separateAllowances(Relaxation& relaxation);
  void separateCuts(const Columns& columns, Relaxation& relaxation, Effort effort);

  const Program* program_ = nullptr;
  Layout layout_ = Layout::WholeList;
  Sections sections_;
  Tangent tangent_;
  Columns all_;
  Cuts cuts_;
  bool whole_ = false, cutting_ = false, rounded_ = false;
  std::vector<double> costs_;
  std::vector<Item> items_;
  // For each row, over the sections that it touches: its limit, the sum above which it is written, and its sum.
  std::vector<double> limits_, thresholds_, sums_;
  std::vector<RowId> windows_;
  std::vector<int> slots_;
  std::vector<double> bySection_;
  std::vector<Part> parts_;
  std::vector<Entry> amounts_;
  Inequality row_;
};

}  // namespace curiopt
