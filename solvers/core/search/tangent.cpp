#include "search/tangent.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace curiopt {

void Tangent::reset(const Program& program, const Sections& sections) {
  program_ = &program;
  ladders_.clear();
  if (program.discount.empty()) return;
  ladders_.resize(sections.size());
  prices_.assign(program.k, 0.0);
  std::vector<double> best = program.values;
  std::nth_element(best.begin(), best.begin() + program.k - 1, best.end(), std::greater{});
  std::sort(best.begin(), best.begin() + program.k, std::greater{});
  for (int place = 0; const Rank rank : program.ranksByWeight()) {
    Ladder& ladder = ladders_[sections.of(rank)];
    if (!ladder.ranks.empty()) ladder.thresholds.push_back(0.5 * (best[place - 1] + best[place]));
    ladder.ranks.push_back(rank);
    ++place;
  }
  for (Ladder& ladder : ladders_) price(ladder);
}

void Tangent::price(Ladder& ladder) {
  const int size = count(ladder.ranks);
  const std::vector<double>& weights = program_->discount;
  // Rounding must not leave them out of order.
  std::ranges::sort(ladder.thresholds, std::greater{});
  double price = 0, mean = 0, magnitude = 0;
  for (int place = size - 1; place >= 0; --place) {
    if (place + 1 < size) {
      const double step =
          (weights[ladder.ranks[place]] - weights[ladder.ranks[place + 1]]) * ladder.thresholds[place];
      price += step;
      magnitude += std::abs(step);
    }
    prices_[ladder.ranks[place]] = price;
    mean += price / size;
  }
  for (const Rank rank : ladder.ranks) prices_[rank] -= mean;
  // A price, and the mean, are each a sum of at most `size` terms whose magnitudes add up to no more than this.
  ladder.rounding = 4 * (size + 2) * kEpsilon * magnitude;
}

void Tangent::turnTo(std::span<const Part> parts, double share) {
  std::vector<Part> sorted(parts.begin(), parts.end());
  std::ranges::stable_sort(sorted, std::greater{},
                           [&](const Part& part) { return program_->values[part.cell.item]; });
  for (Ladder& ladder : ladders_) {
    for (double& threshold : ladder.thresholds) threshold *= 1 - share;
  }
  // A threshold is the mean value of the solution from the middle of one rank to the middle of the next.
  std::vector<double> filled(ladders_.size(), -0.5);
  for (const auto [cell, variable, x] : sorted) {
    std::vector<double>& thresholds = ladders_[cell.section].thresholds;
    const double from = filled[cell.section], to = filled[cell.section] += x;
    for (int place = static_cast<int>(from); place < to && place < count(thresholds); ++place) {
      thresholds[place] +=
          share * program_->values[cell.item] * (std::min(to, place + 1.0) - std::max(from, 1.0 * place));
    }
  }
  for (Ladder& ladder : ladders_) price(ladder);
}

double Tangent::most(Cell cell, Rank rank) const {
  const double worth = program_->worth(cell.item, rank);
  if (ladders_.empty()) return worth;
  const Ladder& ladder = ladders_[cell.section];
  const double greatest = program_->discount[ladder.ranks.front()];
  if (greatest == program_->discount[ladder.ranks.back()]) return worth;
  const double magnitude = std::abs(worth) + 2 * greatest * std::abs(program_->values[cell.item]);
  return worth - prices_[rank] + (ladder.rounding + 8 * kEpsilon * magnitude);
}

double Tangent::cost(Cell cell) const {
  if (ladders_.empty()) return program_->worth(cell.item, Rank{0});
  const Ladder& ladder = ladders_[cell.section];
  const auto below = std::ranges::lower_bound(ladder.thresholds, program_->values[cell.item], std::greater{});
  return most(cell, ladder.ranks[below - ladder.thresholds.begin()]);
}

void Tangent::costs(std::span<const Cell> cells, std::vector<double>& costs) const {
  costs.resize(cells.size());
  std::ranges::transform(cells, costs.begin(), [&](Cell cell) { return cost(cell); });
}

}  // namespace curiopt
