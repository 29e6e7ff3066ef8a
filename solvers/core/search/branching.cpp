#include "search/branching.hpp"

#include <algorithm>
#include <cmath>

namespace curiopt {
namespace {

// A solution that is this near to a list is offered as one, and then tested exactly.
constexpr double kIntegrality = 1e-7;
constexpr int kMostCandidates = 12;
// Where more rows of weights bind, no count follows them all, and trying each takes most of a node's time.
constexpr int kMostWeights = 3;
// Added to each penalty, which is a share of the gap, so that one of 0 does not hide the other.
constexpr double kLeastPenalty = 1e-4;

// The part of a number that is not negative above a whole one, or 0 if it is nearly whole.
double fractionOf(double value) {
  const double fraction = value - static_cast<double>(static_cast<std::int64_t>(value));
  return fraction > kIntegrality && fraction < 1 - kIntegrality ? fraction : 0.0;
}

}  // namespace

void Branching::consider(Relaxation& relaxation, double value, Item item, Effort effort) {
  const double fraction = fractionOf(value);
  auto [down, up] = relaxation.penalties(sum_, fraction, effort);
  // A penalty beyond the gap prunes its child, and no more.
  down = std::min(down / gap_, 1.0) + kLeastPenalty;
  up = std::min(up / gap_, 1.0) + kLeastPenalty;
  if (!best_.empty() && !(down * up > score_)) return;
  std::swap(best_, sum_);
  score_ = down * up;
  value_ = value - fraction;
  up_ = up < down || (up == down && fraction > 0.5);
  item_ = item;
}

void Branching::considerCounts(const Formulation& formulation, Relaxation& relaxation, int row, Effort effort) {
  const std::span<const double> weights = relaxation.bindingWeights(row);
  if (weights.empty()) return;
  std::ranges::sort(fractional_, [&](const Part& a, const Part& b) {
    return weights[a.variable] != weights[b.variable] ? weights[a.variable] < weights[b.variable]
                                                      : a.variable < b.variable;
  });
  double lighter = 0;
  for (int place = 0, tried = 0; place + 1 < count(fractional_) && tried < kMostCandidates; ++place) {
    lighter += fractional_[place].x;
    const double low = weights[fractional_[place].variable], high = weights[fractional_[place + 1].variable];
    if (low == high || fractionOf(lighter) == 0) continue;
    const double cut = 0.5 * (low + high);
    sum_.resize(weights.size());
    std::size_t used = 0;
    for (int variable = 0; variable < count(weights); ++variable) {
      sum_[used] = variable;
      used += weights[variable] <= cut ? 1 : 0;
    }
    sum_.resize(used);
    double value = 0;
    for (const Part& part : formulation.parts())
      value += part.variable >= 0 && weights[part.variable] <= cut ? part.x : 0.0;
    effort.spend(count(weights) + count(formulation.parts()));
    if (fractionOf(value) > 0) consider(relaxation, value, Item{-1}, effort);
    ++tried;
  }
}

std::optional<Branch> Branching::chosen(Relaxation& relaxation) {
  if (best_.empty()) return std::nullopt;
  const double whole = std::rint(value_);
  if (count(best_) == 1) return Branch{best_.front(), whole, up_, item_};
  // The row's slack is its limit less the sum.
  row_.clear();
  row_.limit = item_ >= 0 ? 1 : count(best_);
  for (const int variable : best_) row_.summands.push_back({variable, 1});
  const int slack = relaxation.add(row_);
  if (slack < 0) return onAnyCell(relaxation);
  return Branch{slack, row_.limit - whole - 1, !up_, item_, true};
}

std::optional<Branch> Branching::onItems(const Formulation& formulation, const Columns& columns,
                                         Relaxation& relaxation, double gap, Effort effort) {
  gap_ = gap;
  best_.clear();
  int tried = 0;
  for (const auto [item, amount] : formulation.amounts()) {
    if (fractionOf(amount) == 0 || tried++ >= kMostCandidates || (!best_.empty() && score_ >= 1)) continue;
    sum_.clear();
    for (int variable = columns.starts[item]; variable < columns.starts[item + 1]; ++variable)
      sum_.push_back(variable);
    consider(relaxation, amount, item, effort);
  }
  int graded = 0;
  for (int row = 0; row < relaxation.rows() && !best_.empty(); ++row) graded += relaxation.bindingWeights(row).empty() ? 0 : 1;
  if (graded > 0 && graded <= kMostWeights && score_ < 0.25 && relaxation.rows() < Relaxation::kMostRows) {
    // Where no item moves the bound in both children, others stand in for it without end. Any count is better.
    if (score_ < 2 * kLeastPenalty) score_ = 0;
    fractional_.clear();
    for (const Part& part : formulation.parts()) {
      if (fractionOf(part.x) > 0) fractional_.push_back(part);
    }
    for (int row = 0; row < relaxation.rows(); ++row) considerCounts(formulation, relaxation, row, effort);
  }
  return chosen(relaxation);
}

std::optional<Branch> Branching::onSections(const Formulation& formulation, const Columns& columns,
                                            Relaxation& relaxation, double gap, Effort effort) {
  gap_ = gap;
  best_.clear();
  int tried = 0;
  Item last{-1};
  double before = 0;
  // Whether the item is in this section or an earlier one.
  for (const auto [cell, variable, x] : formulation.parts()) {
    before = (std::exchange(last, cell.item) == cell.item ? before : 0) + x;
    if (variable < 0 || fractionOf(before) == 0 || tried++ >= kMostCandidates) continue;
    sum_.clear();
    for (int earlier = columns.starts[cell.item]; earlier <= variable; ++earlier) sum_.push_back(earlier);
    consider(relaxation, before, Item{-1}, effort);
  }
  return chosen(relaxation);
}

std::optional<Branch> Branching::onAnyCell(const Relaxation& relaxation) {
  std::optional<Branch> branch;
  for (int variable = 0; variable < relaxation.binaries(); ++variable) {
    if (relaxation.lower(variable) == relaxation.upper(variable)) continue;
    if (!branch || relaxation.x(variable) > 0.5) branch = Branch{variable, 0, false};
  }
  return branch;
}

bool dominates(const Program& program, Item first, Item second) {
  if (first == second || program.values[first] < program.values[second]) return false;
  bool better = program.values[first] > program.values[second];
  if (!program.undiscounted.empty()) {
    if (program.undiscounted[first] < program.undiscounted[second]) return false;
    better |= program.undiscounted[first] > program.undiscounted[second];
  }
  const std::span<const Membership> own = program.memberships(first), other = program.memberships(second);
  for (auto a = own.begin(), b = other.begin(); a != own.end() || b != other.end();) {
    const RowId id = b == other.end() || (a != own.end() && a->row < b->row) ? a->row : b->row;
    const double mine = a != own.end() && a->row == id ? (a++)->coefficient : 0.0;
    const double theirs = b != other.end() && b->row == id ? (b++)->coefficient : 0.0;
    if (mine == theirs || program.isOff(program.rows[id])) continue;
    if (mine > theirs) return false;
    better = true;
  }
  return better || first < second;
}

}  // namespace curiopt
