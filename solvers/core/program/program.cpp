#include "program/program.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace curiopt {
namespace {

// Up to here a thousand million whole coefficients add up exactly, and the tolerance of their sum stays small.
constexpr double kLargestWhole = 1e6;
constexpr std::size_t kMostEntries = 1'000'000'000;
// Values and coefficients are within kLargest as given. Terms and scaling may add this factor.
constexpr double kHeadroom = 1e20;

bool usable(double number) { return std::abs(number) <= kLargest * kHeadroom; }
bool usable(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return usable(number); });
}

}  // namespace

void refuse(const char* message) { throw std::invalid_argument(message); }

double Row::costOf(double excess) const {
  if (decay == 0) return penalty * excess;
  // The sum of the first so many powers of the decay, by doubling. It needs no division, and no library's pow.
  const auto whole = static_cast<unsigned>(excess);
  double relief = 0, power = 1;
  for (int bit = static_cast<int>(std::bit_width(whole)) - 1; bit >= 0; --bit) {
    relief += power * relief;
    power *= power;
    if ((whole >> bit & 1U) != 0) relief += power *= decay;
  }
  return penalty * (excess - relief - power * decay * (excess - whole));
}

bool Program::hasOrder() const {
  return std::ranges::any_of(rows, [&](const Row& row) { return row.ordered() && !isOff(row); });
}

bool Program::hasWindows() const {
  return std::ranges::any_of(rows, [&](const Row& row) { return row.window > 0 && !isOff(row); });
}

std::vector<Rank> Program::ranksByWeight() const {
  std::vector<Rank> ranks(k);
  std::iota(ranks.begin(), ranks.end(), Rank{0});
  if (!discount.empty()) std::ranges::stable_sort(ranks, [&](Rank a, Rank b) { return discount[a] > discount[b]; });
  return ranks;
}

void Program::sort(List& list) const {
  std::ranges::sort(list, [&](Item a, Item b) { return precedes(a, b); });
  if (discount.empty() || count(list) != k) return;
  const List sorted = list;
  int next = 0;
  for (const Rank rank : ranksByWeight()) list[rank] = sorted[next++];
}

Program Program::withoutObjective() const {
  Program result{k, std::vector<double>(n()), {}, {}, merit.empty() ? values : merit, rows, allowances, matrix, {}};
  for (Row& row : result.rows) {
    if (row.penalty < kInfinity) row.penalty = 0;
  }
  return result;
}

Program Program::withPairsAsPenalties() const {
  std::vector<std::vector<Entry>> members(vectors->axes);
  std::vector<double> least(vectors->axes, kInfinity);
  for (Item item{0}; item < n(); ++item) {
    for (const auto [axis, value] : vectors->sparseOf(item)) {
      members[axis].push_back({item, 1});
      least[axis] = std::min(least[axis], value);
    }
  }
  ProgramWriter writer(*this);
  for (int axis = 0; axis < vectors->axes; ++axis) {
    if (count(members[axis]) > 1) writer.add({.limit = 1, .penalty = 2 * least[axis] * least[axis] * (1 - 1e-12)}, members[axis]);
  }
  Program result = writer.finish();
  result.vectors.reset();
  return result;
}

Program Program::restrictedTo(std::span<const Item> items, int wildcards) const {
  const auto part = [&](const std::vector<double>& whole) {
    std::vector<double> kept;
    for (const Item item : whole.empty() ? items.first(0) : items) kept.push_back(whole[item]);
    kept.resize(whole.empty() ? 0 : items.size() + wildcards);
    return kept;
  };
  std::vector<std::vector<Entry>> byRow(rows.size());
  std::vector<double> weights;
  for (Item place{0}; place < count(items); ++place) {
    weights.push_back(weight(items[place]));
    for (const auto [row, coefficient] : memberships(items[place])) byRow[row].push_back({place, coefficient});
  }
  for (RowId id{0}; id < rowCount(); ++id) {
    const bool gains = shape(id).least < 0 && count(byRow[id]) < count(entries(id));
    for (int more = 0; more < wildcards && gains; ++more) byRow[id].push_back({Item{count(items) + more}, shape(id).least});
  }
  weights.resize(items.size() + wildcards, shape(kBudgetRow).least);
  Program result{k, part(values), part(undiscounted), discount, part(merit), {}, allowances, {}, {}};
  ProgramWriter writer(std::move(result), weights, rows[kBudgetRow].limit);
  for (RowId id{1}; id < rowCount(); ++id) {
    Row row = rows[id];
    std::vector<int> ranks;
    for (Rank rank{0}; rank < k && row.ranks >= 0; ++rank) {
      if (covers(row, rank)) ranks.push_back(rank);
    }
    if (row.ranks >= 0) row.ranks = writer.rankSet(ranks);
    writer.add(row, byRow[id]);
  }
  return writer.finish();
}

ProgramWriter::ProgramWriter(Program program, std::span<const double> weights, double budget)
    : program_(std::move(program)) {
  Program& own = program_;
  const auto fits = [&](const std::vector<double>& numbers, int size) {
    return (numbers.empty() || count(numbers) == size) && usable(numbers);
  };
  require(own.k >= 0 && own.values.size() < kMostEntries, "k is negative, or there are too many items");
  require(usable(own.values) && fits(own.undiscounted, own.n()), "the values must be finite, one for each item");
  require(fits(own.discount, own.k) && std::ranges::all_of(own.discount, [](double weight) { return weight >= 0; }),
          "the discount must have a finite weight of at least 0 for each rank");
  require(std::ranges::all_of(own.allowances, [](double most) { return most >= 0; }), "an allowance is below 0");
  require(weights.empty() || count(weights) == own.n(), "there must be one weight for each item");
  for (Item item{0}; item < own.n() && own.vectors; ++item) {
    require(usable(own.vectors->square(item)), "a vector is not finite, or is too long");
  }
  require(budget > -kInfinity, "the budget must be a number");
  if (std::ranges::all_of(own.discount, [](double weight) { return weight == 1; })) own.discount.clear();
  // A program of more places than items has no list, however many more.
  if (own.k > own.n()) {
    own.k = own.n() + 1;
    own.discount.clear();
  }
  own.rows.push_back({.limit = budget});
  matrix_->entries.resize(weights.size());
  for (Item item{0}; item < count(weights); ++item) matrix_->entries[item] = {item, weights[item]};
  matrix_->rowStarts.push_back(count(weights));
  matrix_->shapes.push_back(shapeOf(matrix_->entries));
}

ProgramWriter::ProgramWriter(const Program& program) : program_(program), matrix_(std::make_shared<Matrix>(*program.matrix)) {}

int ProgramWriter::rankSet(std::span<const int> ranks) {
  RankSet set{std::vector<char>(program_.k)};
  for (const int rank : ranks) {
    require(rank >= 0, "a rank is negative");
    if (rank < program_.k && set.holds[rank] == 0) {
      set.holds[rank] = 1;
      ++set.size;
    }
  }
  if (set.size == program_.k) return -1;
  matrix_->rankSets.push_back(std::move(set));
  return count(matrix_->rankSets) - 1;
}

int ProgramWriter::places(const Row& row) const {
  if (row.window > 0) return std::min(row.window, program_.k);
  return row.ranks >= 0 ? matrix_->rankSets[row.ranks].size : program_.k;
}

Shape ProgramWriter::shapeOf(std::span<const Entry> entries) const {
  const bool full = !entries.empty() && count(entries) == program_.n();
  Shape shape{full ? kInfinity : 0, full ? -kInfinity : 0};
  int last = -1;
  bool valid = true;
  for (const auto [item, coefficient] : entries) {
    valid &= item > last && usable(coefficient);
    last = item;
    shape.least = std::min(shape.least, coefficient);
    shape.most = std::max(shape.most, coefficient);
    shape.ones &= coefficient == 1;
    shape.whole =
        shape.whole && std::abs(coefficient) <= kLargestWhole && coefficient == static_cast<int>(coefficient);
  }
  require(valid && last < program_.n(), "a row needs finite coefficients, of items that exist, by rising item");
  return shape;
}

void ProgramWriter::add(Row row, std::span<const Entry> entries) {
  require(row.limit == kInfinity || usable(row.limit), "a row's limit must be a number");
  require(row.penalty >= 0 && (row.penalty == kInfinity || usable(row.penalty)), "a penalty must be at least 0");
  require(row.unit > 0 && usable(row.unit), "a row's unit must be positive");
  require(row.level >= -1 && row.level < count(program_.allowances), "a row's level has no allowance");
  require(row.window >= 0 && (row.window == 0 || row.ranks < 0), "a row has a window or ranks, and not both");
  if (row.window >= program_.k) row.window = 0;
  if (places(row) == 0) {
    entries = {};
    row.ranks = -1;
  }
  const Shape shape = shapeOf(entries);
  require(row.window == 0 || shape.ones, "a window counts items, so its coefficients must be 0 or 1");
  require(row.decay == 0 || (row.decay > 0 && row.decay < 1 && row.level < 0 && !row.ordered() && shape.ones &&
                             row.limit >= 0 && row.limit == std::floor(row.limit)),
          "a decay lies between 0 and 1, and needs a count over the whole list");
  const double greatest = shape.most > 0 ? shape.most * std::min(places(row), count(entries)) : 0.0;
  if (greatest <= row.limit) return;
  if (row.level >= 0) row.penalty = 0;
  row.hereditary &= shape.least >= 0;
  require(matrix_->entries.size() + entries.size() < kMostEntries, "the rows have too many entries");
  program_.rows.push_back(row);
  matrix_->entries.insert(matrix_->entries.end(), entries.begin(), entries.end());
  matrix_->rowStarts.push_back(count(matrix_->entries));
  matrix_->shapes.push_back(shape);
}

Program ProgramWriter::finish() {
  // A counting sort. Each item's start is kept one place up while its memberships are written.
  std::vector<int>& starts = matrix_->itemStarts;
  starts.assign(program_.n() + 2, 0);
  for (const Entry& entry : matrix_->entries) ++starts[entry.item + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  matrix_->memberships.resize(matrix_->entries.size());
  program_.matrix = matrix_;
  for (RowId row{0}; row < program_.rowCount(); ++row) {
    for (const auto [item, coefficient] : program_.entries(row)) {
      matrix_->memberships[starts[item + 1]++] = {row, coefficient};
    }
  }
  return std::move(program_);
}

}  // namespace curiopt
