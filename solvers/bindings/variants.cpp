// A program with one thing changed, which is what a reason or a cost is solved from.
#include <algorithm>
#include <numeric>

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
  ProgramWriter writer(program);
  std::vector<int> ranks(std::clamp(top, 0, program.k));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<Entry> entries;
  for (const Item item : toList(view(items))) entries.push_back({item, sign});
  writer.add({.limit = limit, .source = kQuestion, .ranks = writer.rankSet(ranks)}, entries);
  return writer.finish();
}

}  // namespace

void bindVariants(nb::module_& module) {
  module.def("lifted", lifted);
  module.def("constrained", constrained);
}

}  // namespace curiopt::bindings
