#include "search/active_set.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace curiopt {
namespace {

// As a share of the greatest squared length. A smaller curvature would cost the inverse over half of its digits.
constexpr double kLeastCurvature = 1e-8;
constexpr int kMostMembers = 2 * Relaxation::kMostRows + 512;

}  // namespace

void ActiveSet::forgetProducts() {
  slotOf_.assign(binaries_, -1);
  slots_ = 0;
  driver_ = -1;
  sum_.assign(vectors_->axes, 0.0);
}

void ActiveSet::reset(std::span<const double> costs, std::span<const Item> items) {
  Relaxation::reset(costs, items);
  items_.assign(items.begin(), items.end());
  longest_ = 0;
  for (int variable = 0; variable < binaries_; ++variable) {
    const double square = vectors_->square(items_[variable]);
    cost_[variable] += square;
    longest_ = std::max(longest_, square);
  }
  work_ = binaries_ * vectors_->work();
  forgetProducts();
  inverse_.zero(0);
  members_.clear();
}

void ActiveSet::reprice(std::span<const double> costs) {
  for (int variable = 0; variable < binaries_; ++variable)
    cost_[variable] = costs[variable] + vectors_->square(items_[variable]);
  work_ += binaries_ * vectors_->work();
  start();
}

const double* ActiveSet::products(int variable) {
  if (slotOf_[variable] >= 0) return products_[slotOf_[variable]].data();
  if (slots_ == count(products_)) products_.emplace_back();
  std::vector<double>& row = products_[slots_];
  row.assign(stride_, 0.0);
  const Item own = items_[variable];
  vectors_->add(own, 2, sum_);
  for (int other = 0; other < binaries_; ++other) {
    const bool again = other > 0 && items_[other] == items_[other - 1];
    row[other] = again ? row[other - 1] : vectors_->dot(items_[other], sum_);
    if (items_[other] == own) slotOf_[other] = slots_;
  }
  vectors_->add(own, -2, sum_);
  work_ += binaries_ * vectors_->work();
  return products_[slots_++].data();
}

double ActiveSet::setTangent() {
  gram_.clear();
  for (int variable = 0; variable < binaries_; ++variable) {
    const double z = std::min(x_[variable], 1.0);
    if (z > 0) gram_.push_back({z, products(variable)});
  }
  loops::combine(curved_.data(), gram_, stride_);
  double square = 0;
  std::copy_n(cost_.begin(), width(), tangent_.begin());
  for (int variable = 0; variable < binaries_; ++variable) {
    tangent_[variable] -= curved_[variable];
    if (x_[variable] > 0) square += 0.5 * std::min(x_[variable], 1.0) * curved_[variable];
  }
  work_ += (3 + 0.12 * count(gram_)) * stride_;
  return square;
}

double ActiveSet::bound(Effort effort) {
  const double square = setTangent();
  double mass = k_;
  for (const loops::Multiple& multiple : gram_) mass += multiple.factor;
  // Every inner product that the bound or the recheck adds up is of two sums of at most `mass` vectors. Each has
  // `axes` terms, and is then summed over the point and over a list, at half an epsilon for each term.
  const double rounding = (vectors_->axes + 2.0 * (count(gram_) + k_) + 8) * kEpsilon * 2 * mass * mass * longest_;
  effort.spend(std::exchange(work_, 0));
  return safeValue(dual_.data(), tangent_.data(), constant_ + square + rounding, effort);
}

double ActiveSet::gainFromFractions() const {
  double gain = 0;
  for (const int member : members_) {
    if (member >= 0 && member < binaries_) gain += vectors_->square(items_[member]) * x_[member] * (1 - x_[member]);
  }
  return gain;
}

void ActiveSet::locateMembers() {
  if (position_.size() < cost_.size()) {
    position_.resize(cost_.size());
    curved_.resize(cost_.size());
    tangent_.resize(cost_.size());
  }
  if (count(border_) < inverse_.width() + loops::kLanes) {
    for (auto* each : {&border_, &line_, &shares_}) each->resize(2 * inverse_.width() + loops::kLanes);
  }
  rowPosition_.resize(rows());
  for (int position = 0; position < count(members_); ++position) {
    const int member = members_[position];
    (member >= 0 ? position_[member] : rowPosition_[~member]) = position;
  }
}

// With the row's coefficients of the basic variables in border_, times the inverse.
void ActiveSet::addSlackAndRow(int row) {
  const int slack = lines_[row].slack, size = inverse_.size();
  x_[slack] = slackOf(row);
  direction_[slack] = 0;
  inverse_.grow();
  inverse_.grow();
  inverse_[size][size + 1] = inverse_[size + 1][size] = 1;
  members_.push_back(slack);
  members_.push_back(~row);
}

void ActiveSet::start() {
  inverse_.zero(0);
  members_.clear();
  driver_ = -1;
  locateMembers();
  for (int variable = 0; variable < variables_; ++variable) rest(variable, false);
  objective_ = constant_ + setTangent();
  std::copy_n(tangent_.begin(), width(), reduced_.begin());
  for (int row = 0; row < rows(); ++row) {
    dual_[row] = 0;
    if (lines_[row].equality) {
      // A price at which none of the row's variables wants to rise.
      spread(row);
      double price = -kInfinity;
      for (int variable = 0; variable < binaries_; ++variable) {
        if (rate_[variable] != 0) price = std::max(price, reduced_[variable]);
      }
      dual_[row] = price > -kInfinity ? price : 0;
      loops::addMultiple(reduced_.data(), -dual_[row], rate_.data(), width());
    }
    objective_ += dual_[row] * lines_[row].limit;
  }
  objective_ += loops::dot(reduced_.data(), x_.data(), width());
  for (int row = 0; row < rows(); ++row) addSlackAndRow(row);
  locateMembers();
}

void ActiveSet::admit() {
  const int row = rows() - 1, size = inverse_.size();
  locateMembers();
  spread(row);
  std::fill_n(line_.begin(), inverse_.width(), 0.0);
  for (int position = 0; position < size; ++position) {
    if (members_[position] >= 0) line_[position] = rate_[members_[position]];
  }
  loops::multiply(std::span(border_).first(size), inverse_[0], inverse_.stride(), line_.data(), inverse_.width());
  addSlackAndRow(row);
  for (int position = 0; position < size; ++position) {
    inverse_[size][position] = inverse_[position][size] = -border_[position];
  }
  inverse_[size][size] = loops::dot(line_.data(), border_.data(), size);
  work_ += 0.2 * size * size;
  locateMembers();
}

void ActiveSet::inherit(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken) {
  const auto& old = static_cast<const ActiveSet&>(parent);
  use(*old.vectors_, old.k_);
  longest_ = old.longest_;
  items_.clear();
  for (const int variable : kept) items_.push_back(old.items_[variable]);
  forgetProducts();
  // The items that are taken become part of the costs.
  for (const int variable : taken) vectors_->add(old.items_[variable], 1, sum_);
  constant_ -= loops::dot(sum_.data(), sum_.data(), count(sum_));
  for (int variable = 0; variable < binaries_; ++variable)
    cost_[variable] -= 2 * vectors_->dot(items_[variable], sum_);
  std::ranges::fill(sum_, 0.0);
  work_ = (binaries_ + count(taken)) * vectors_->work();

  members_.clear();
  std::vector<int> positions;
  for (int position = 0; position < count(old.members_); ++position) {
    const int member = old.members_[position], place = member >= 0 ? variableIn_[member] : rowIn_[~member];
    if (place < 0) continue;
    members_.push_back(member >= 0 ? place : ~place);
    positions.push_back(position);
  }
  inverse_.zero(count(members_));
  for (int row = 0; row < count(positions); ++row) {
    for (int place = 0; place < count(positions); ++place) {
      inverse_[row][place] = old.inverse_[positions[row]][positions[place]];
    }
  }
  locateMembers();
}

void ActiveSet::saveBasis() {
  const int size = inverse_.size();
  std::ranges::copy(members_, line_.begin());
  line_[size] = size;
  push(inverse_[0], size * inverse_.stride());
  push(line_.data(), size + 1);
}

void ActiveSet::restoreBasis() {
  pop(line_.data(), 1);
  const auto size = static_cast<int>(line_[0]);
  pop(line_.data(), size);
  members_.resize(size);
  for (int position = 0; position < size; ++position) members_[position] = static_cast<int>(line_[position]);
  inverse_.reshape(size);
  pop(inverse_[0], size * inverse_.stride());
  driver_ = -1;
  locateMembers();
}

void ActiveSet::setRates(int position) {
  const double* column = inverse_[position];
  gram_.clear();
  for (int place = 0; place < inverse_.size(); ++place) {
    const int member = members_[place];
    if (member < 0) {
      shares_[~member] = column[place];
    } else if (member < binaries_ && column[place] != 0) {
      gram_.push_back({column[place], products(member)});
    }
  }
  work_ += combine(shares_.data()) + 0.12 * count(gram_) * stride_;
  gram_.push_back({1, rate_.data()});
  loops::combine(rate_.data(), gram_, stride_);
}

double ActiveSet::solveBorder(int variable) {
  const int size = inverse_.size();
  const double* own = variable < binaries_ ? products(variable) : nullptr;
  std::fill_n(line_.begin(), inverse_.width(), 0.0);
  for (int position = 0; position < size && own != nullptr; ++position) {
    if (members_[position] >= 0 && members_[position] < binaries_) line_[position] = own[members_[position]];
  }
  for (const auto [row, value] : column(variable)) line_[rowPosition_[row]] = value;
  std::fill_n(border_.begin(), inverse_.width() + loops::kLanes, 0.0);
  loops::multiply(std::span(border_).first(size), inverse_[0], inverse_.stride(), line_.data(), inverse_.width());
  return (own != nullptr ? own[variable] : 0.0) - loops::dot(line_.data(), border_.data(), size);
}

void ActiveSet::enter(int variable, double curvature) {
  border_[inverse_.size()] = -1;
  inverse_.grow();
  const int size = inverse_.size();
  for (int position = 0; position < size; ++position) line_[position] = -border_[position] / curvature;
  loops::subtractOuter(inverse_[0], inverse_.stride(), std::span(line_).first(size), border_.data(),
                       inverse_.width());
  members_.push_back(variable);
  direction_[variable] = 0;
  locateMembers();
}

void ActiveSet::leave(int position, bool atUpper) {
  const int size = inverse_.size();
  std::copy_n(inverse_[position], inverse_.width(), border_.begin());
  for (int place = 0; place < size; ++place) line_[place] = border_[place] / border_[position];
  loops::subtractOuter(inverse_[0], inverse_.stride(), std::span(line_).first(size), border_.data(),
                       inverse_.width());
  rest(members_[position], atUpper);
  inverse_.remove(position);
  members_[position] = members_.back();
  members_.pop_back();
  locateMembers();
}

// Entering and leaving at once, by the two updates with the division by the curvature cancelled out.
void ActiveSet::exchange(int position, int variable, double curvature, bool atUpper) {
  const int size = inverse_.size(), width = inverse_.width();
  std::copy_n(inverse_[position], width, line_.begin());
  const double own = line_[position], pivot = border_[position], divisor = curvature * own + pivot * pivot;
  std::fill_n(inverse_[position], width, 0.0);
  for (int place = 0; place < size; ++place) inverse_[place][position] = 0;
  line_[position] = 0;
  border_[position] = -1;
  const std::span factors = std::span(shares_).first(size);
  for (int place = 0; place < size; ++place) factors[place] = (pivot * line_[place] - own * border_[place]) / divisor;
  loops::subtractOuter(inverse_[0], inverse_.stride(), factors, border_.data(), width);
  for (int place = 0; place < size; ++place) {
    factors[place] = (curvature * line_[place] + pivot * border_[place]) / divisor;
  }
  loops::subtractOuter(inverse_[0], inverse_.stride(), factors, line_.data(), width);
  rest(members_[position], atUpper);
  members_[position] = variable;
  position_[variable] = position;
  direction_[variable] = 0;
}

void ActiveSet::slide(int variable, double move) {
  x_[variable] += move;
  for (int position = 0; position < inverse_.size(); ++position) {
    if (members_[position] >= 0) x_[members_[position]] -= move * border_[position];
  }
}

int ActiveSet::nextDriver() const {
  int driver = -1;
  double worst = kFeasibility;
  for (const int member : members_) {
    if (member >= 0 && violation(member) > worst) {
      worst = violation(member);
      driver = member;
    }
  }
  return driver;
}

Relaxation::State ActiveSet::solve(double cutoff, Effort effort) {
  for (int iteration = 0; iteration < 1000 + 20 * variables_; ++iteration) {
    if (objective_ <= cutoff) return State::CutOff;
    if (driver_ < 0) driver_ = nextDriver();
    if (driver_ < 0) return State::Solved;
    const int position = position_[driver_], size = inverse_.size();
    effort.spend(std::exchange(work_, 0) + 150 + 0.6 * variables_ + size * (10 + 0.3 * size));
    if (iteration > 0 && effort.over()) return State::Paused;
    if (size > kMostMembers) return State::Failed;
    const bool above = x_[driver_] > 0.5 * (lower_[driver_] + upper_[driver_]);
    const double sign = above ? 1 : -1, excess = std::max(violation(driver_), 0.0);
    setRates(position);
    loops::ratios(moving(), sign, kLeastPivot, steps_.data(), blocks_.data());
    const int entering = firstToBlock();
    const double* column = inverse_[position];
    const double give = column[position];
    const double arrival = give * longest_ > kLeastCurvature ? excess / give : kInfinity;
    const double step = std::min(arrival, entering >= 0 ? std::max(steps_[entering], 0.0) : kInfinity);
    if (step == kInfinity) {
      for (int row = 0; row < rows(); ++row) ray_[row] = -sign * column[rowPosition_[row]];
      return State::Infeasible;
    }
    for (int place = 0; place < size; ++place) {
      (members_[place] >= 0 ? x_[members_[place]] : dual_[~members_[place]]) -= sign * step * column[place];
    }
    loops::addMultiple(reduced_.data(), sign * step, rate_.data(), width());
    objective_ -= step * (excess - 0.5 * give * step);
    if (step == arrival) {
      leave(position, above);
      driver_ = -1;
      continue;
    }
    if (entering < 0) return State::Failed;
    reduced_[entering] = 0;
    if (const double curvature = solveBorder(entering); curvature > kLeastCurvature * longest_) {
      enter(entering, curvature);
    } else {
      if (!(std::abs(border_[position]) > 0.5 * kLeastPivot)) return State::Failed;
      slide(entering, (x_[driver_] - (above ? upper_[driver_] : lower_[driver_])) / border_[position]);
      exchange(position, entering, curvature, above);
      driver_ = -1;
    }
  }
  return State::Failed;
}

void ActiveSet::setBounds(int variable, double lower, double upper) {
  lower_[variable] = lower;
  upper_[variable] = upper;
  if (isBasic(variable)) return;
  const double move = std::clamp(x_[variable], lower, upper) - x_[variable];
  if (move != 0) {
    // Only a binary that is being fixed comes here, so its reduced cost may have any sign.
    objective_ += move * reduced_[variable];
    const double curvature = solveBorder(variable);
    if (curvature > kLeastCurvature * longest_) {
      enter(variable, curvature);
      return;
    }
    slide(variable, move);
  }
  rest(variable, x_[variable] >= upper);
}

// What moving the sum would cost if no other variable met a bound or left one.
Relaxation::Penalties ActiveSet::penalties(std::span<const int> sum, double fraction, Effort effort) {
  double give = 0;
  for (const int first : sum) {
    if (!isBasic(first)) continue;
    for (const int second : sum) give += isBasic(second) ? inverse_[position_[first]][position_[second]] : 0.0;
    effort.spend(5 + 2 * count(sum));
  }
  // A sum that the rows hold in place counts as one with little give.
  const double curvature = 0.5 / std::max(give, 0.02 / std::max(longest_, 1e-200));
  return {curvature * fraction * fraction, curvature * (1 - fraction) * (1 - fraction)};
}

}  // namespace curiopt
