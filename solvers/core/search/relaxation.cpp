#include "search/relaxation.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace curiopt {
namespace {

constexpr int kDropped = -1, kTaken = -2;

// A dense row is quicker to use than a sparse one from this density on.
bool deservesDense(int entries, int binaries) { return 8 * (entries + 4) >= binaries; }

// A power of two, so that scaling by it is exact, which brings this number to between a half and 1.
double scaleFor(double largest) {
  if (largest == 1 || largest < 1e-200) return 1;
  int exponent = 0;
  std::frexp(largest, &exponent);
  return std::ldexp(1.0, -exponent);
}

}  // namespace

void Relaxation::reserve(int variables) {
  const int size = loops::padded(variables, loops::kBlock);
  if (size <= count(cost_)) return;
  const int room = loops::padded(size + size / 4, loops::kBlock);
  for (auto* each : {&cost_, &lower_, &upper_, &x_, &reduced_, &margin_, &direction_, &rate_, &steps_, &zeros_}) {
    each->resize(room);
  }
  blocks_.resize(loops::padded(room / loops::kBlock));
  lastEntry_.resize(room);
  support_.resize(room + 1);
}

void Relaxation::clear(int binaries) {
  binaries_ = binaries;
  variables_ = stride_ = loops::padded(binaries);
  reserve(stride_);
  for (auto* each : {&cost_, &lower_, &upper_, &x_, &reduced_, &direction_}) std::fill_n(each->begin(), stride_, 0.0);
  std::fill_n(lastEntry_.begin(), stride_, -1);
  lines_.clear();
  keys_.clear();
  denseRows_.clear();
  entries_.clear();
  uses_.clear();
  saved_.clear();
  top_ = 0;
  constant_ = objective_ = 0;
  dual_.resize(loops::padded(kMostRows));
  ray_.resize(dual_.size());
}

void Relaxation::reset(std::span<const double> costs, std::span<const Item> /*items*/) {
  clear(count(costs));
  std::ranges::copy(costs, cost_.begin());
  std::fill_n(upper_.begin(), binaries_, 1.0);
}

int Relaxation::addVariable(double cost, double upper) {
  const int variable = variables_++;
  if (variable % loops::kLanes == 0) {
    // The padding is fixed at 0.
    reserve(variables_);
    for (auto* each : {&cost_, &lower_, &upper_, &x_, &reduced_, &direction_}) {
      std::fill_n(each->begin() + variable, loops::kLanes, 0.0);
    }
  }
  cost_[variable] = reduced_[variable] = cost;
  lower_[variable] = x_[variable] = 0;
  upper_[variable] = upper;
  direction_[variable] = upper > 0 ? 1 : 0;
  lastEntry_[variable] = -1;
  return variable;
}

Relaxation::Line& Relaxation::openLine(std::int64_t key, bool dense) {
  const int place = dense ? count(denseRows_) : -1;
  if (dense) {
    denseRows_.push_back(rows());
    const std::size_t end = denseRows_.size() * stride_;
    if (dense_.size() < end) dense_.resize(2 * end);
    std::fill_n(dense_.data() + end - stride_, stride_, 0.0);
  }
  dual_[rows()] = 0;
  keys_.push_back(key);
  return lines_.emplace_back(Line{0, 1, -1, count(entries_), count(entries_), place, true, false});
}

inline void Relaxation::write(Line& line, int variable, double coefficient) {
  if (line.dense >= 0 && variable < stride_) {
    dense_[std::ptrdiff_t{line.dense} * stride_ + variable] = coefficient;
  } else {
    entries_.push_back({variable, rows() - 1, lastEntry_[variable], coefficient});
    lastEntry_[variable] = line.end++;
  }
}

int Relaxation::add(const Inequality& row) {
  if (rows() == kMostRows) return -1;
  double least = 0, most = 0, room = std::abs(row.limit);
  for (const Summand& summand : row.summands) {
    least = summand.coefficient < least ? summand.coefficient : least;
    most = summand.coefficient > most ? summand.coefficient : most;
  }
  const double largest = std::max(most, -least);
  Line& line = openLine(row.key, deservesDense(count(row.summands), binaries_));
  line.scale = scaleFor(largest > 0 ? largest : room);
  line.limit = row.limit * line.scale;
  line.exact = row.exact;
  line.equality = row.equality;
  const double scale = line.scale;
  for (const auto [variable, coefficient] : row.summands) write(line, variable, coefficient * scale);
  for (const auto [variable, coefficient] : std::span(row.summands).first(least < 0 ? row.summands.size() : 0)) {
    room -= std::min(coefficient, 0.0) * upper_[variable];
  }
  for (const Inequality::Step& step : row.steps) room += step.length;
  // Twice what the slack can be, so that rounding cannot make the box too small.
  line.slack = addVariable(0, row.equality ? 0 : 2 * room * line.scale);
  write(line, line.slack, 1);
  for (const auto [length, cost, use] : row.steps) {
    const int excess = addVariable(-cost / line.scale, length * line.scale);
    write(line, excess, -1);
    if (row.level >= 0) uses_.push_back({excess, row.level, use / line.scale});
  }
  admit();
  return line.slack;
}

bool Relaxation::isSlack(int row) const {
  const Line& line = lines_[row];
  if (line.equality || !isBasic(line.slack) || violation(line.slack) > 0) return false;
  const int end = row + 1 < rows() ? lines_[row + 1].slack : variables_;
  for (int excess = line.slack + 1; excess < end; ++excess) {
    if (isBasic(excess) || x_[excess] != 0) return false;
  }
  return true;
}

void Relaxation::copyLine(const Relaxation& parent, int row, std::span<const int> kept, std::span<const int> taken) {
  const Line& old = parent.lines_[row];
  const int end = row + 1 < parent.rows() ? parent.lines_[row + 1].slack : parent.variables_;
  const bool dense = old.dense >= 0 || binaries_ <= 32;
  Line& line = openLine(parent.keys_[row], dense);
  line.scale = old.scale;
  line.exact = old.exact;
  line.equality = old.equality;
  line.slack = variables_;
  for (int variable = old.slack; variable < end; ++variable) {
    variableIn_[variable] = addVariable(parent.cost_[variable], parent.upper_[variable]);
  }
  double used = 0, magnitude = std::abs(old.limit);
  const auto take = [&](double coefficient) {
    used += coefficient;
    magnitude += std::abs(coefficient);
  };
  if (old.dense >= 0) {
    const double* source = parent.denseOf(old);
    double* target = dense_.data() + std::ptrdiff_t{line.dense} * stride_;
    for (const int variable : kept) *target++ = source[variable];
    for (const int variable : taken) take(source[variable]);
  }
  for (const SparseEntry& entry : parent.sparseOf(old)) {
    const int place = variableIn_[entry.variable];
    if (place >= 0) write(line, place, entry.coefficient);
    if (place == kTaken) take(entry.coefficient);
  }
  line.limit = old.limit - used + (old.exact ? 0 : (count(taken) + 2) * kEpsilon * magnitude);
  // The slack's box grows with the limit.
  if (!old.exact) upper_[line.slack] += 2 * (count(taken) + 2) * kEpsilon * magnitude;
  dual_[rows() - 1] = parent.dual_[row];
}

void Relaxation::restrict(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken) {
  clear(count(kept));
  variableIn_.assign(parent.variables_, kDropped);
  for (int place = 0; place < binaries_; ++place) {
    variableIn_[kept[place]] = place;
    cost_[place] = parent.cost_[kept[place]];
    upper_[place] = parent.upper_[kept[place]];
    lower_[place] = parent.lower_[kept[place]];
  }
  double magnitude = std::abs(constant_ = parent.constant_);
  for (const int variable : taken) {
    variableIn_[variable] = kTaken;
    constant_ += parent.cost_[variable];
    magnitude += std::abs(parent.cost_[variable]);
  }
  constant_ += (count(taken) + 1) * kEpsilon * magnitude;
  rowIn_.assign(parent.rows(), -1);
  for (int row = 0; row < parent.rows(); ++row) {
    if (parent.isSlack(row)) continue;
    rowIn_[row] = rows();
    copyLine(parent, row, kept, taken);
  }
  const auto copyState = [&](int variable) {
    const int place = variableIn_[variable];
    if (place < 0) return;
    x_[place] = parent.x_[variable];
    reduced_[place] = parent.reduced_[variable];
    direction_[place] = parent.direction_[variable];
  };
  for (const int variable : kept) copyState(variable);
  for (int variable = parent.stride_; variable < parent.variables_; ++variable) copyState(variable);
  for (const auto [variable, level, amount] : parent.uses_) {
    if (variableIn_[variable] >= 0) uses_.push_back({variableIn_[variable], level, amount});
  }
  objective_ = parent.objective_;
  inherit(parent, kept, taken);
}

double Relaxation::combine(const double* shares) {
  multiples_.resize(denseRows_.size());
  std::size_t used = 0;
  const double* dense = dense_.data();
  for (const int row : denseRows_) {
    multiples_[used] = {shares[row], dense};
    used += shares[row] != 0 ? 1 : 0;
    dense += stride_;
  }
  loops::combine(rate_.data(), {multiples_.data(), used}, stride_);
  std::fill(rate_.begin() + stride_, rate_.begin() + width(), 0.0);
  int entries = 0;
  for (int row = 0; row < rows(); ++row) {
    const Line& line = lines_[row];
    if (line.end - line.begin > 1 && shares[row] == 0) continue;
    for (const SparseEntry& entry : sparseOf(line)) rate_[entry.variable] += shares[row] * entry.coefficient;
    entries += line.end - line.begin;
  }
  return 20 + 0.12 * static_cast<double>(used + 1) * stride_ + entries + 2 * rows();
}

std::span<const Relaxation::Coefficient> Relaxation::column(int variable) {
  if (count(column_) <= rows()) column_.resize(rows() + 32);
  std::size_t used = 0;
  if (variable < stride_) {
    std::size_t place = variable;
    for (const int row : denseRows_) {
      column_[used] = {row, dense_[place]};
      used += dense_[place] != 0 ? 1 : 0;
      place += stride_;
    }
  }
  for (int entry = lastEntry_[variable]; entry >= 0; entry = entries_[entry].next) {
    column_[used++] = {entries_[entry].row, entries_[entry].coefficient};
  }
  return {column_.data(), used};
}

std::span<const int> Relaxation::support() {
  std::size_t used = 0;
  const double* x = x_.data();
  for (int variable = 0, end = binaries_; variable < end; ++variable) {
    support_[used] = variable;
    used += x[variable] > kFeasibility ? 1 : 0;
  }
  return {support_.data(), used};
}

void Relaxation::spread(int row) {
  const Line& line = lines_[row];
  std::fill_n(rate_.begin(), width(), 0.0);
  if (line.dense >= 0) std::copy_n(denseOf(line), stride_, rate_.begin());
  for (const SparseEntry& entry : sparseOf(line)) rate_[entry.variable] = entry.coefficient;
}

double Relaxation::slackOf(int row) {
  const Line& line = lines_[row];
  double sum = line.dense >= 0 ? loops::dot(denseOf(line), x_.data(), stride_) : 0.0;
  for (const SparseEntry& entry : sparseOf(line)) {
    if (entry.variable != line.slack) sum += entry.coefficient * x_[entry.variable];
  }
  return line.limit - sum;
}

double Relaxation::safeValue(const double* multipliers, const double* costs, double constant, Effort effort) {
  effort.spend(combine(multipliers) + 30 + 0.5 * variables_);
  double total = constant, magnitude = std::abs(constant), size = 0, used = 0;
  for (int row = 0; row < rows(); ++row) {
    const double term = multipliers[row] * lines_[row].limit;
    total += term;
    magnitude += std::abs(term);
    size += std::abs(multipliers[row]);
    used += multipliers[row] != 0 ? 1 : 0;
  }
  // A reduced cost is a sum of `used` + 2 terms, each at most a multiplier or the cost, as no coefficient is over 1.
  // No variable is negative, so raising every reduced cost by that error can only raise the value.
  const double error = (used + 3) * kEpsilon;
  const loops::Total best = loops::bestInBox({lower_.data(), upper_.data(), width()}, costs, rate_.data(), error,
                                             error * size, margin_.data());
  // A term of 0 adds no rounding. Any other adds at most half an epsilon of the magnitudes, and as much if flipped.
  const double value = total + best.sum + (used + best.terms + 4) * kEpsilon * (magnitude + best.magnitude);
  return std::isnan(value) ? kInfinity : value;
}

double Relaxation::bound(Effort effort) { return safeValue(dual_.data(), cost_.data(), constant_, effort); }

bool Relaxation::provesInfeasible(Effort effort) { return safeValue(ray_.data(), zeros_.data(), 0, effort) < 0; }

int Relaxation::firstToBlock() const {
  const int blocks = loops::padded(width(), loops::kBlock) / loops::kBlock;
  int block = 0;
  double least = blocks_[0];
  for (int other = 1; other < blocks; ++other) {
    block = blocks_[other] < least ? other : block;
    least = std::min(least, blocks_[other]);
  }
  if (!(least < kInfinity)) return -1;
  int variable = block * loops::kBlock;
  while (steps_[variable] != least) ++variable;
  return variable;
}

bool Relaxation::holds(std::int64_t key) const { return std::ranges::find(keys_, key) != keys_.end(); }

double Relaxation::price(std::int64_t key) const {
  const auto row = std::ranges::find(keys_, key) - keys_.begin();
  return row < rows() ? dual_[row] * lines_[row].scale : 0.0;
}

std::span<const double> Relaxation::bindingWeights(int row) const {
  const Line& line = lines_[row];
  const bool graded = !line.exact || line.scale < 0.25;
  if (!graded || line.dense < 0 || isBasic(line.slack)) return {};
  return {denseOf(line), static_cast<std::size_t>(binaries_)};
}

void Relaxation::push(const double* values, int size) {
  if (stack_.size() < top_ + size) stack_.resize(2 * (top_ + size));
  std::copy_n(values, size, stack_.data() + top_);
  top_ += size;
}

void Relaxation::pop(double* values, int size) {
  top_ -= size;
  std::copy_n(stack_.data() + top_, size, values);
}

void Relaxation::save() {
  saved_.push_back({top_, variables_, rows(), objective_});
  saveBasis();
  push(dual_.data(), rows());
  for (auto* each : {&lower_, &upper_, &x_, &reduced_, &direction_}) push(each->data(), width());
}

void Relaxation::restore() {
  const Saved node = saved_.back();
  saved_.pop_back();
  for (; count(entries_) > lines_[node.rows - 1].end; entries_.pop_back()) {
    lastEntry_[entries_.back().variable] = entries_.back().next;
  }
  while (!denseRows_.empty() && denseRows_.back() >= node.rows) denseRows_.pop_back();
  while (!uses_.empty() && uses_.back().variable >= node.variables) uses_.pop_back();
  lines_.resize(node.rows);
  keys_.resize(node.rows);
  variables_ = node.variables;
  objective_ = node.objective;
  for (auto* each : {&direction_, &reduced_, &x_, &upper_, &lower_}) pop(each->data(), width());
  pop(dual_.data(), rows());
  restoreBasis();
}

void Relaxation::discard() {
  top_ = saved_.back().top;
  saved_.pop_back();
}

}  // namespace curiopt
