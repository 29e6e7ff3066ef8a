#include "program/recheck.hpp"

#include <algorithm>
#include <cmath>

namespace curiopt {

void Recheck::Sum::add(double term) {
  const double next = rounded + term, taken = next - rounded;
  error += (rounded - (next - taken)) + (term - taken);
  rounded = next;
  magnitude += std::abs(term);
}

bool Recheck::isComplete(const Program& program, std::span<const Item> list) {
  if (count(list) != program.k) return false;
  listed_.assign(program.n(), 0);
  return std::ranges::all_of(list,
                             [&](Item item) { return item >= 0 && item < program.n() && listed_[item]++ == 0; });
}

void Recheck::findExcesses(const Program& program, std::span<const Item> list) {
  sums_.assign(program.rows.size(), {});
  inWindows_.clear();
  for (Rank rank{0}; rank < program.k; ++rank) {
    for (const auto [id, coefficient] : program.memberships(list[rank])) {
      const Row& row = program.rows[id];
      if (program.covers(row, rank)) sums_[id].add(coefficient);
      if (row.window > 0) inWindows_.push_back({id, rank});
    }
  }
  std::erase_if(inWindows_, [&](Place place) { return sums_[place.row].rounded <= program.rows[place.row].limit; });
  std::ranges::sort(inWindows_, [](Place a, Place b) { return a.row != b.row ? a.row < b.row : a.rank < b.rank; });
  auto next = inWindows_.begin();
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    double excess = sums_[id].total() - row.limit;
    if (row.window > 0 && excess > 0) {
      // The row's members from `first` up to `next` are in the window.
      auto first = next;
      excess = 0;
      for (int end = row.window; end <= program.k; ++end) {
        while (next != inWindows_.end() && next->row == id && next->rank < end) ++next;
        while (first != next && first->rank < end - row.window) ++first;
        excess += std::max(static_cast<double>(next - first) - row.limit, 0.0);
      }
    }
    if (excess > kTolerance * sums_[id].magnitude) assessment_.excesses.push_back({id, excess, program.isHard(row)});
  }
}

const Assessment& Recheck::assess(const Program& program, std::span<const Item> list) {
  Assessment& result = assessment_;
  result.excesses.clear();
  result.objective = result.magnitude = kNaN;
  result.feasible = result.complete = isComplete(program, list);
  if (!result.complete) return result;
  findExcesses(program, list);
  Sum worth, costs;
  for (Rank rank{0}; rank < program.k; ++rank) worth.add(program.worth(list[rank], rank));
  if (program.vectors) costs.add(program.vectors->pairCost(list));
  sums_.assign(program.allowances.size(), {});
  for (const Excess& excess : result.excesses) {
    const Row& row = program.rows[excess.row];
    if (row.penalty < kInfinity) costs.add(row.costOf(excess.amount));
    if (row.level >= 0) sums_[row.level].add(row.unit * excess.amount);
  }
  for (Excess& excess : result.excesses) {
    const int level = program.rows[excess.row].level;
    excess.breaks |= level >= 0 && sums_[level].total() > program.allowances[level] + kAllowanceTolerance;
    result.feasible &= !excess.breaks;
  }
  result.objective = (worth.rounded - costs.rounded) + (worth.error - costs.error);
  result.magnitude = std::max(worth.magnitude - costs.total(), std::abs(result.objective));
  return result;
}

Solution conclude(const Program& program, Recheck& recheck, std::optional<List> list, double bound) {
  Solution solution;
  solution.bound = bound;
  if (!list) {
    solution.status = bound == -kInfinity ? Status::Infeasible : Status::Unknown;
    return solution;
  }
  const Assessment& assessment = recheck.assess(program, *list);
  if (!assessment.feasible) throw InvalidList("the list breaks a constraint of its program");
  solution.list = std::move(*list);
  solution.objective = assessment.objective;
  solution.magnitude = assessment.magnitude;
  solution.bound = std::max(bound, assessment.objective);
  solution.gap =
      solution.bound > solution.objective ? (solution.bound - solution.objective) / assessment.magnitude : 0;
  solution.status = solution.gap <= kOptimalGap ? Status::Optimal : Status::Feasible;
  return solution;
}

}  // namespace curiopt
