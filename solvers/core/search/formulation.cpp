#include "search/formulation.hpp"

#include <algorithm>
#include <cmath>

#include "search/windows.hpp"

namespace curiopt {
namespace {

// A row is written once it is broken by this share of its largest coefficient: more than the relaxation tolerates.
constexpr double kBroken = 10 * Relaxation::kFeasibility;
// Up to here sums of whole numbers are exact, and their tolerance is far below 1.
constexpr double kLargestExactSum = 1e10;

bool isWhole(double number) {
  return std::abs(number) < kLargestExactSum && number == static_cast<double>(static_cast<std::int64_t>(number));
}

double largest(const Shape& shape) { return std::max(shape.most, -shape.least); }

constexpr auto kEverySection = [](int /*section*/) { return true; };

}  // namespace

bool Formulation::isExact(RowId id, double limit) const {
  return program_->shape(id).whole && isWhole(limit) && program_->k * largest(program_->shape(id)) < kLargestExactSum;
}

void Formulation::setLimit(RowId id) {
  const Program& program = *program_;
  const Row& row = program.rows[id];
  const Shape& shape = program.shape(id);
  double limit = row.limit;
  if (program.isHard(row) && shape.whole && !isWhole(limit)) {
    limit = std::floor(limit + 2 * kTolerance * program.k * largest(shape));
  }
  if (row.window > 0) {
    windows_.push_back(id);
    const double each = std::clamp(std::ceil(limit), 0.0, static_cast<double>(row.window));
    limit = program.isHard(row) && limit < 0 ? -1 : Window{row.window, static_cast<int>(each)}.capacity(program.k);
  } else if (row.ranks >= 0) {
    // The ranks that share a section with the row's may add this much, and are not held to its limit.
    const double more = sections_.overhang(row.ranks) * std::max(shape.most, 0.0);
    limit += more + (isExact(id, limit) ? 0 : 2 * kEpsilon * (std::abs(limit) + more));
  }
  limits_[id] = limit;
  // Where each window has its own excess, a row for the whole list would count that twice.
  const bool byWindow = row.window > 0 && !program.isHard(row) && sections_.size() == program.k;
  thresholds_[id] = byWindow ? kInfinity : limit + kBroken * largest(shape);
  if (!program.isHard(row) && row.penalty > 0)
    whole_ &= isWhole(row.penalty) && row.decay == 0 && isExact(id, row.limit);
}

void Formulation::layOut(Layout layout, auto keeps, Effort effort) {
  const Program& program = *program_;
  layout_ = layout;
  cutting_ = rounded_ = false;
  sections_.divide(program, layout);
  tangent_.reset(program, sections_);
  const int n = program.n(), size = sections_.size();
  all_.cells.resize(std::size_t{1} * n * size);
  auto next = all_.cells.begin();
  for (Item item{0}; item < n; ++item) {
    for (int section = 0; section < size; ++section) {
      if (keeps(Cell{item, section})) *next++ = {item, section};
    }
  }
  all_.cells.erase(next, all_.cells.end());
  all_.index(program.n());
  tangent_.costs(all_.cells, costs_);
  whole_ = !program.vectors && (program.discount.empty() || layout == Layout::Ranks) && std::ranges::all_of(costs_, isWhole);
  limits_.assign(program.rows.size(), kInfinity);
  thresholds_.assign(program.rows.size(), kInfinity);
  windows_.clear();
  for (RowId id{0}; id < program.rowCount(); ++id) {
    if (!program.isOff(program.rows[id])) setLimit(id);
  }
  effort.spend(200 + 15.0 * program.n() * sections_.size() + 10 * program.rowCount());
}

void Formulation::reset(const Program& program, Effort effort) {
  program_ = &program;
  layOut(Layout::WholeList, [](Cell /*cell*/) { return true; }, effort);
}

void Formulation::refine(Layout layout, std::span<const double> room, Effort effort) {
  const Program& program = *program_;
  const Sections coarse = sections_;
  const Tangent tangent = tangent_;
  // What a list may lose by the item's rank, and for that the cost of the item's old cell.
  std::vector<std::pair<double, double>> old(std::size_t{1} * program.n() * coarse.size(), {-kInfinity, 0.0});
  for (int variable = 0; variable < count(all_.cells); ++variable) {
    old[std::size_t{1} * all_.cells[variable].item * coarse.size() + all_.cells[variable].section] = {room[variable], costs_[variable]};
  }
  const auto keeps = [&](Cell cell) {
    const std::span<const Rank> ranks = sections_.ranks(cell.section);
    const int section = coarse.of(ranks.front());
    const auto [spare, cost] = old[std::size_t{1} * cell.item * coarse.size() + section];
    const auto reaches = [&](Rank rank) { return cost - tangent.most({cell.item, section}, rank) <= spare; };
    return spare >= 0 && std::ranges::any_of(ranks, reaches) && sections_.admits(program, cell);
  };
  layOut(layout, keeps, effort);
}

bool Formulation::turnTangent(Relaxation& relaxation, double share, double leastGain, Effort effort) {
  Tangent turned = tangent_;
  turned.turnTo(parts_, share);
  double gain = 0;
  for (const Part& part : parts_) gain += part.x * (costs_[part.variable] - turned.cost(part.cell));
  effort.spend(500 + 60 * count(parts_));
  if (!(gain > share * leastGain)) return false;
  tangent_ = std::move(turned);
  tangent_.costs(all_.cells, costs_);
  relaxation.reprice(costs_);
  effort.spend(count(costs_) * (20 + 0.2 * relaxation.rows()));
  return true;
}

void Formulation::load(Relaxation& relaxation) {
  items_.resize(all_.cells.size());
  std::ranges::transform(all_.cells, items_.begin(), &Cell::item);
  relaxation.reset(costs_, items_);
  for (int section = 0; section < sections_.size(); ++section) {
    row_.clear();
    row_.equality = true;
    row_.limit = count(sections_.ranks(section));
    row_.summands.resize(all_.cells.size() + 1);
    std::size_t used = 0;
    for (int variable = 0; variable < count(all_.cells); ++variable) {
      row_.summands[used] = {variable, 1};
      used += all_.cells[variable].section == section ? 1 : 0;
    }
    row_.summands.resize(used);
    relaxation.add(row_);
  }
  relaxation.start();
}

bool Formulation::strengthen(Effort effort) {
  const Program& program = *program_;
  cuts_.reset(program);
  cutting_ = cuts_.any();
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    if (!program.isHard(row) || program.isOff(row) || row.ordered() || program.shape(id).ones) continue;
    const double limit = roundedLimit(program, id);
    if (limit > limits_[id] - kBroken * largest(program.shape(id))) continue;
    limits_[id] = limit;
    thresholds_[id] = limit + kBroken * largest(program.shape(id));
    rounded_ = true;
  }
  effort.spend(5.0 * count(program.matrix->entries));
  return cutting_ || rounded_;
}

void Formulation::readSolution(const Columns& columns, Relaxation& relaxation) {
  parts_.clear();
  for (const Cell& cell : columns.taken) parts_.push_back({cell, -1, 1});
  for (const int variable : relaxation.support()) parts_.push_back({columns.cells[variable], variable, relaxation.x(variable)});
  amounts_.clear();
  for (const Part& part : parts_) {
    if (!amounts_.empty() && amounts_.back().item == part.cell.item) {
      amounts_.back().coefficient += part.x;
    } else {
      amounts_.push_back({part.cell.item, part.x});
    }
  }
}

void Formulation::write(const Columns& columns, std::span<const Entry> entries, double limit, bool exact,
                        auto counts) {
  row_.clear();
  row_.exact = exact;
  const double easing = exact ? 0 : kEasing;
  double taken = 0, magnitude = 0;
  for (const auto [item, given] : entries) {
    const double coefficient = given - easing * std::abs(given);
    for (int variable = columns.starts[item]; variable < columns.starts[item + 1]; ++variable) {
      if (counts(columns.cells[variable].section)) row_.summands.push_back({variable, coefficient});
    }
    if (columns.takenIn[item] >= 0 && counts(columns.takenIn[item])) {
      taken += coefficient;
      magnitude += std::abs(coefficient);
    }
  }
  row_.limit = limit - taken;
  if (!exact && magnitude > 0) row_.limit += (count(columns.taken) + 2) * kEpsilon * (magnitude + std::abs(limit));
}

void Formulation::writeSteps(RowId id, double greatestExcess) {
  const Row& row = program_->rows[id];
  if (program_->isHard(row)) return;
  row_.level = row.level;
  double left = greatestExcess;
  for (double relief = row.decay; relief > kEpsilon && left > 0; relief *= row.decay) {
    row_.steps.push_back({1, row.penalty * (1 - relief) * (1 - 8 * kEpsilon), 0});
    left -= 1;
  }
  if (left > 0) row_.steps.push_back({left, row.penalty, row.unit});
}

void Formulation::writeWindowSteps(RowId id) {
  const Row& row = program_->rows[id];
  if (program_->isHard(row)) return;
  row_.level = row.level;
  const Window window{row.window, static_cast<int>(std::clamp(std::ceil(row.limit), 0.0, 1.0 * row.window))};
  const int k = program_->k, most = std::min(k, count(program_->entries(id)));
  for (int members = window.capacity(k), before = 0; members < most; ++members) {
    const double slope = window.leastExcess(members + 1, k) - window.leastExcess(members, k);
    if (std::exchange(before, static_cast<int>(slope)) != slope)
      row_.steps.push_back({0, slope * row.penalty, slope * row.unit});
    row_.steps.back().length += 1;
  }
}

void Formulation::separateRows(const Columns& columns, Relaxation& relaxation, Effort effort) {
  const Program& program = *program_;
  sums_.assign(program.rows.size(), 0.0);
  const bool ranked = sections_.size() > 1 || !program.matrix->rankSets.empty();
  int memberships = 0;
  for (const Part& part : parts_) {
    for (const auto [id, coefficient] : program.memberships(part.cell.item)) {
      const int set = ranked ? program.rows[id].ranks : -1;
      if (set < 0 || sections_.overlap(set, part.cell.section) > 0) sums_[id] += coefficient * part.x;
      ++memberships;
    }
  }
  effort.spend(50 + relaxation.binaries() + 8 * count(parts_) + memberships + 0.7 * program.rowCount());
  for (RowId id{0}; id < program.rowCount(); ++id) {
    if (sums_[id] <= thresholds_[id] || relaxation.holds(id)) continue;
    const Row& row = program.rows[id];
    const std::span<const Entry> entries = program.entries(id);
    write(columns, entries, limits_[id], isExact(id, limits_[id]),
          [&](int section) { return row.ranks < 0 || sections_.overlap(row.ranks, section) > 0; });
    row_.key = id;
    if (row.window > 0) {
      writeWindowSteps(id);
    } else {
      const double greatest = std::min(program.k, count(entries)) * std::max(program.shape(id).most, 0.0);
      writeSteps(id, greatest - limits_[id] + (row_.exact ? 0 : 4 * kEpsilon * (greatest + std::abs(limits_[id]))));
    }
    effort.spend(150 + 2 * count(entries) + 3 * count(row_.summands) + 10 * relaxation.rows());
    relaxation.add(row_);
  }
}

void Formulation::separateWindows(const Columns& columns, Relaxation& relaxation, Effort effort) {
  const Program& program = *program_;
  const int size = sections_.size();
  slots_.assign(program.rows.size(), -1);
  int used = 0;
  for (const RowId id : windows_) {
    const Row& row = program.rows[id];
    if (sums_[id] > row.limit + kBroken && (program.isHard(row) || size == program.k)) slots_[id] = size * used++;
  }
  bySection_.assign(static_cast<std::size_t>(used) * size, 0.0);
  for (const Part& part : parts_) {
    for (const Membership& membership : program.memberships(part.cell.item)) {
      if (slots_[membership.row] >= 0) bySection_[slots_[membership.row] + part.cell.section] += part.x;
    }
  }
  effort.spend(12 * count(parts_) + 6.0 * used * program.k);
  for (const RowId id : windows_) {
    const Row& row = program.rows[id];
    // A section's sum counts at its first rank.
    const auto at = [&](int rank) {
      const int section = sections_.of(Rank{rank});
      return sections_.ranks(section).front() == rank ? bySection_[slots_[id] + section] : 0.0;
    };
    double sum = 0;
    for (int last = 0; last < program.k && slots_[id] >= 0; ++last) {
      const int first = last + 1 - row.window;
      sum += at(last) - (first > 0 ? at(first - 1) : 0.0);
      const std::int64_t key = std::int64_t{program.rowCount()} * (first + 1) + id;
      if (first < 0 || sum <= row.limit + kBroken || !sections_.tile(first, row.window) || relaxation.holds(key))
        continue;
      write(columns, program.entries(id), row.limit, isExact(id, row.limit), [&](int section) {
        return sections_.ranks(section).front() >= first && sections_.ranks(section).front() <= last;
      });
      row_.key = key;
      writeSteps(id, row.window - std::floor(row.limit));
      effort.spend(150 + count(program.entries(id)) * size + 20 * relaxation.rows());
      relaxation.add(row_);
    }
  }
}

void Formulation::separateAllowances(Relaxation& relaxation) {
  for (int level = 0; level < count(program_->allowances); ++level) {
    row_.clear();
    row_.exact = false;
    row_.limit = program_->allowances[level] * (1 + kEasing) + kAllowanceTolerance;
    double sum = 0, largest = 0;
    for (const auto [variable, own, amount] : relaxation.uses()) {
      if (own != level) continue;
      row_.summands.push_back({variable, amount * (1 - kEasing)});
      sum += amount * relaxation.x(variable);
      largest = std::max(largest, amount);
    }
    if (sum > row_.limit + kBroken * std::max(largest, sum)) relaxation.add(row_);
  }
}

void Formulation::separateCuts(const Columns& columns, Relaxation& relaxation, Effort effort) {
  items_.clear();
  for (const Cell& cell : columns.taken) items_.push_back(cell.item);
  for (const Cell& cell : columns.cells) {
    if (columns.takenIn[cell.item] < 0 && (items_.empty() || items_.back() != cell.item)) items_.push_back(cell.item);
  }
  for (const Cut& cut : cuts_.separate(amounts_, items_, effort)) {
    write(columns, cut.entries, cut.limit, true, kEverySection);
    // A rounding error in the solution must not bring the same cut back for ever.
    double sum = 0;
    for (const auto [variable, coefficient] : row_.summands) sum += coefficient * relaxation.x(variable);
    if (sum > row_.limit + 0.01) relaxation.add(row_);
  }
}

bool Formulation::separate(const Columns& columns, Relaxation& relaxation, Effort effort) {
  const int before = relaxation.rows();
  readSolution(columns, relaxation);
  for (const auto [item, amount] : amounts_) {
    if (amount <= 1 + kBroken) continue;
    const Entry once{item, 1};
    write(columns, {&once, 1}, 1, true, kEverySection);
    row_.key = -2 - item;
    if (!relaxation.holds(row_.key)) relaxation.add(row_);
    effort.spend(150 + 10 * relaxation.rows());
  }
  separateRows(columns, relaxation, effort);
  if (sections_.size() > 1 && !windows_.empty() && relaxation.rows() == before)
    separateWindows(columns, relaxation, effort);
  if (!relaxation.uses().empty()) separateAllowances(relaxation);
  if (cutting_ && relaxation.rows() == before) separateCuts(columns, relaxation, effort);
  return relaxation.rows() > before;
}

bool Formulation::exclude(const Columns& columns, Relaxation& relaxation, bool byCell) {
  row_.clear();
  row_.limit = -1;
  for (const auto [item, amount] : amounts_) {
    if (amount < 0.5 || columns.takenIn[item] >= 0) continue;
    row_.limit += 1;
    for (int variable = columns.starts[item]; variable < columns.starts[item + 1]; ++variable) {
      if (!byCell || relaxation.x(variable) > 0.5) row_.summands.push_back({variable, 1});
    }
  }
  return relaxation.add(row_) >= 0;
}

}  // namespace curiopt
