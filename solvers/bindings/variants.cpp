// A program with one thing changed, which is what a reason or a cost is solved from.
#include <algorithm>

#include "common.hpp"

namespace curiopt::bindings {
namespace {

// The source of a row that no rule made, and that is never lifted.
constexpr int kQuestion = -2;

// The budget's source is -1. What the lifted rows took of an allowance in `list` goes with them, so that the other
// rules of their priority give way no further than they did.
Program lifted(const Program& program, const std::vector<int>& sources, const Array<std::int64_t>& list) {
  Program result = program;
  for (Row& row : result.rows) {
    if (std::ranges::find(sources, row.source) != sources.end()) row.limit = kInfinity;
  }
  if (program.allowances.empty()) return result;
  Recheck recheck;
  for (const Excess& excess : recheck.assess(program, toList(view(list))).excesses) {
    const Row& row = result.rows[excess.row];
    if (row.level < 0 || row.limit < kInfinity) continue;
    result.allowances[row.level] = std::max(result.allowances[row.level] - row.unit * excess.amount, 0.0);
  }
  return result;
}

// With one more row: over the first `top` ranks, these items times `sign` add up to at most `limit`.
Program constrained(const Program& program, const Array<std::int64_t>& items, double sign, double limit, int top) {
  std::vector<double> weights;
  for (const Entry& entry : program.entries(kBudgetRow)) weights.push_back(entry.coefficient);
  Program bare = program;
  bare.rows.clear();
  ProgramWriter writer(std::move(bare), weights, program.rows[kBudgetRow].limit);
  const auto ranksWhere = [&](auto holds) {
    std::vector<int> ranks;
    for (Rank rank{0}; rank < program.k; ++rank) {
      if (holds(rank)) ranks.push_back(rank);
    }
    return writer.rankSet(ranks);
  };
  for (RowId id{1}; id < program.rowCount(); ++id) {
    Row row = program.rows[id];
    if (row.ranks >= 0) row.ranks = ranksWhere([&](Rank rank) { return program.covers(row, rank); });
    writer.add(row, program.entries(id));
  }
  std::vector<Entry> entries;
  for (const Item item : toList(view(items))) entries.push_back({item, sign});
  writer.add({.limit = limit, .source = kQuestion, .ranks = ranksWhere([&](Rank rank) { return rank < top; })},
             entries);
  return writer.finish();
}

}  // namespace

void bindVariants(nb::module_& module) {
  module.def("lifted", lifted);
  module.def("constrained", constrained);
}

}  // namespace curiopt::bindings
