#include "search/simplex.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace curiopt {
namespace {

// Costs rise unevenly by up to this share of the largest, so that ties do not make the simplex cycle. Bounds are
// taken from the true costs.
constexpr double kPerturbation = 1e-12;
// So that one iteration stays short, however many items there are.
constexpr int kMostFlips = 128;
// The pivot is computed twice, by row and by column. If the two differ by this share, the inverse has drifted.
constexpr double kDrift = 1e-5;

// A fixed number from 0 to 1 that looks random.
double jitter(int variable) {
  std::uint32_t bits = static_cast<std::uint32_t>(variable + 1) * 0x9E3779B1U;
  bits = (bits ^ (bits >> 15U)) * 0x85EBCA77U;
  return static_cast<int>(bits >> 8U) * 0x1p-24;
}

}  // namespace

void Simplex::reset(std::span<const double> costs, std::span<const Item> items) {
  Relaxation::reset(costs, items);
  inverse_.zero(0);
  basic_.clear();
}

void Simplex::locateBasics() {
  if (position_.size() < cost_.size()) position_.resize(cost_.size());
  for (int position = 0; position < count(basic_); ++position) position_[basic_[position]] = position;
  if (count(shares_) < inverse_.width()) {
    shares_.resize(inverse_.width());
    change_.resize(inverse_.width());
  }
}

// Charges the row's variables the cost of the last one that it needs, so that the best of them fill it.
void Simplex::priceEquality(int row) {
  spread(row);
  sorted_.resize(binaries_ + 1);
  std::size_t free = 0;
  double needed = lines_[row].limit;
  for (int variable = 0; variable < binaries_; ++variable) {
    sorted_[free] = reduced_[variable];
    free += rate_[variable] != 0 && lower_[variable] < upper_[variable] ? 1 : 0;
    needed -= rate_[variable] * lower_[variable];
  }
  if (free == 0) return;
  dual_[row] = loops::kthGreatest(std::span(sorted_).first(free), static_cast<int>(std::clamp(needed, 1.0, static_cast<double>(free))));
  loops::addMultiple(reduced_.data(), -dual_[row], rate_.data(), stride_);
}

void Simplex::perturbCosts() {
  const double typical = std::sqrt(loops::dot(cost_.data(), cost_.data(), width()) / variables_);
  // With no costs at all, it is the rows' penalties that count, and those are about 1.
  const double floor = typical > 0 ? 1e-3 * typical : 1.0;
  for (int variable = count(jitters_); variable < binaries_; ++variable) jitters_.push_back(kPerturbation * jitter(variable));
  std::copy_n(cost_.begin(), width(), reduced_.begin());
  for (int variable = 0, end = binaries_; variable < end; ++variable) reduced_[variable] += (std::abs(cost_[variable]) + floor) * jitters_[variable];
}

void Simplex::reprice(std::span<const double> costs) {
  std::ranges::copy(costs, cost_.begin());
  perturbCosts();
  std::fill_n(dual_.begin(), inverse_.width(), 0.0);
  for (int position = 0; position < rows(); ++position) {
    loops::addMultiple(dual_.data(), reduced_[basic_[position]], inverse_[position], inverse_.width());
  }
  combine(dual_.data());
  loops::addMultiple(reduced_.data(), -1, rate_.data(), width());
  flips_.clear();
  for (int variable = 0; variable < variables_; ++variable) {
    if (reduced_[variable] * direction_[variable] > 0) flips_.push_back(variable);
  }
  flip();
  objective_ = constant_ + loops::dot(cost_.data(), x_.data(), width());
}

void Simplex::start() {
  perturbCosts();
  objective_ = constant_;
  for (int row = 0; row < rows(); ++row) {
    dual_[row] = 0;
    if (lines_[row].equality) priceEquality(row);
    objective_ += dual_[row] * lines_[row].limit;
  }
  for (int variable = 0, end = binaries_; variable < end; ++variable) rest(variable, reduced_[variable] >= 0);
  for (int variable = binaries_; variable < variables_; ++variable) rest(variable, false);
  objective_ += loops::dot(reduced_.data(), x_.data(), width());
  inverse_.zero(rows());
  basic_.clear();
  for (int row = 0; row < rows(); ++row) {
    const int slack = lines_[row].slack;
    x_[slack] = slackOf(row);
    direction_[slack] = 0;
    basic_.push_back(slack);
    inverse_[row][row] = 1;
  }
  locateBasics();
}

void Simplex::admit() {
  const int row = rows() - 1;
  const Line& line = lines_[row];
  x_[line.slack] = slackOf(row);
  direction_[line.slack] = 0;
  inverse_.grow();
  basic_.push_back(line.slack);
  locateBasics();
  const auto eliminate = [&](int position, double coefficient) {
    if (coefficient != 0) loops::addMultiple(inverse_[row], -coefficient, inverse_[position], inverse_.width());
  };
  for (int position = 0; position < row && line.dense >= 0; ++position) {
    if (basic_[position] < stride_) eliminate(position, denseOf(line)[basic_[position]]);
  }
  for (const SparseEntry& entry : sparseOf(line)) {
    if (entry.variable < line.slack && isBasic(entry.variable))
      eliminate(position_[entry.variable], entry.coefficient);
  }
  inverse_[row][row] = 1;
}

void Simplex::inherit(const Relaxation& parent, std::span<const int> /*kept*/, std::span<const int> /*taken*/) {
  const auto& old = static_cast<const Simplex&>(parent);
  inverse_.zero(rows());
  basic_.clear();
  for (int position = 0; position < old.rows(); ++position) {
    if (variableIn_[old.basic_[position]] < 0) continue;
    double* target = inverse_[count(basic_)];
    for (int row = 0; row < old.rows(); ++row) {
      if (rowIn_[row] >= 0) target[rowIn_[row]] = old.inverse_[position][row];
    }
    basic_.push_back(variableIn_[old.basic_[position]]);
  }
  locateBasics();
}

void Simplex::saveBasis() {
  std::ranges::copy(basic_, change_.begin());
  push(change_.data(), rows());
  push(inverse_[0], rows() * inverse_.stride());
}

void Simplex::restoreBasis() {
  inverse_.reshape(rows());
  pop(inverse_[0], rows() * inverse_.stride());
  pop(change_.data(), rows());
  basic_.resize(rows());
  for (int position = 0; position < rows(); ++position) basic_[position] = static_cast<int>(change_[position]);
  locateBasics();
}

int Simplex::leavingPosition() const {
  int leaving = -1;
  double steepest = 0;
  for (int position = 0; position < rows(); ++position) {
    const double excess = violation(basic_[position]);
    if (excess <= kFeasibility) continue;
    const double slope = excess * excess / loops::dot(inverse_[position], inverse_[position], inverse_.width());
    if (leaving < 0 || slope > steepest) {
      leaving = position;
      steepest = slope;
    }
  }
  return leaving;
}

int Simplex::ratioTest(double sign, double excess) {
  loops::ratios(moving(), sign, kLeastPivot, steps_.data(), blocks_.data());
  flips_.clear();
  double reached = 0;
  for (int entering = firstToBlock(); entering >= 0; entering = firstToBlock()) {
    objective_ -= excess * (steps_[entering] - reached);
    reached = steps_[entering];
    excess -= std::abs(rate_[entering]) * (upper_[entering] - lower_[entering]);
    if (excess <= kFeasibility || count(flips_) == kMostFlips) return entering;
    flips_.push_back(entering);
    const int first = entering / loops::kBlock * loops::kBlock;
    steps_[entering] = kInfinity;
    blocks_[first / loops::kBlock] = loops::least(&steps_[first], std::min(loops::kBlock, width() - first));
  }
  return -1;
}

void Simplex::flip() {
  std::fill_n(shares_.begin(), inverse_.width(), 0.0);
  for (const int variable : flips_) {
    const double move = direction_[variable] * (upper_[variable] - lower_[variable]);
    rest(variable, move > 0);
    for (const auto [row, value] : column(variable)) shares_[row] += move * value;
  }
  loops::multiply(std::span(change_).first(rows()), inverse_[0], inverse_.stride(), shares_.data(), inverse_.width());
  for (int position = 0; position < rows(); ++position) x_[basic_[position]] -= change_[position];
}

void Simplex::solveColumn(int variable) {
  const std::span<const Coefficient> entries = column(variable);
  for (int position = 0; position < rows(); ++position) {
    const double* line = inverse_[position];
    double sum = 0;
    for (const auto [row, value] : entries) sum += line[row] * value;
    // What is left of a cancellation would fill the inverse with noise, and slow every later step.
    change_[position] = std::abs(sum) > 1e-14 ? sum : 0.0;
  }
}

void Simplex::pivot(int position, int entering, double sign) {
  const int leaving = basic_[position];
  const double pivot = change_[position], step = reduced_[entering] / rate_[entering];
  const double move = (x_[leaving] - (sign > 0 ? upper_[leaving] : lower_[leaving])) / pivot;
  double* line = inverse_[position];
  loops::addMultiple(reduced_.data(), -step, rate_.data(), width());
  for (int row = 0; row < rows(); ++row) {
    x_[basic_[row]] -= move * change_[row];
    dual_[row] += step * line[row];
  }
  const double reciprocal = 1 / pivot;
  for (int row = 0; row < rows(); ++row) line[row] = std::abs(line[row]) > 1e-14 ? line[row] * reciprocal : 0.0;
  x_[entering] += move;
  reduced_[entering] = direction_[entering] = 0;
  reduced_[leaving] = -step;
  rest(leaving, sign > 0);
  basic_[position] = entering;
  position_[entering] = position;
  change_[position] = 0;
  loops::subtractOuter(inverse_[0], inverse_.stride(), std::span(change_).first(rows()), line, inverse_.width());
}

Relaxation::State Simplex::solve(double cutoff, Effort effort) {
  for (int iteration = 0; iteration < 1000 + 100 * rows(); ++iteration) {
    if (objective_ <= cutoff) return State::CutOff;
    const int position = leavingPosition();
    if (position < 0) return State::Solved;
    if (iteration > 0 && effort.over()) return State::Paused;
    const int leaving = basic_[position];
    const double sign = x_[leaving] > upper_[leaving] ? 1 : -1;
    effort.spend(combine(inverse_[position]) + 100 + 0.6 * variables_ + rows() * (10 + 0.1 * rows()));
    const int entering = ratioTest(sign, violation(leaving));
    if (entering < 0) {
      for (int row = 0; row < rows(); ++row) ray_[row] = -sign * inverse_[position][row];
      return State::Infeasible;
    }
    if (!flips_.empty()) flip();
    effort.spend(count(flips_) * (40 + 0.03 * variables_));
    solveColumn(entering);
    if (!(std::abs(change_[position] - rate_[entering]) < kDrift * std::abs(rate_[entering]))) return State::Failed;
    pivot(position, entering, sign);
  }
  return State::Failed;
}

void Simplex::setBounds(int variable, double lower, double upper) {
  lower_[variable] = lower;
  upper_[variable] = upper;
  if (isBasic(variable)) return;
  const double before = x_[variable];
  rest(variable, direction_[variable] < 0);
  const double move = x_[variable] - before;
  if (move == 0) return;
  solveColumn(variable);
  for (int position = 0; position < rows(); ++position) x_[basic_[position]] -= move * change_[position];
  objective_ += move * reduced_[variable];
}

// What the first dual pivot would cost in each child (Driebeek, 1966).
Relaxation::Penalties Simplex::penalties(std::span<const int> sum, double fraction, Effort effort) {
  std::fill_n(shares_.begin(), inverse_.width(), 0.0);
  for (const int variable : sum) {
    if (isBasic(variable)) loops::addMultiple(shares_.data(), 1, inverse_[position_[variable]], inverse_.width());
  }
  effort.spend(combine(shares_.data()) + 30 + 0.4 * variables_ + 2 * count(sum));
  for (const int variable : sum) rate_[variable] -= 1;
  const auto [down, up] = loops::leastRatios(moving(), kLeastPivot);
  return {fraction * down, (1 - fraction) * up};
}

}  // namespace curiopt
