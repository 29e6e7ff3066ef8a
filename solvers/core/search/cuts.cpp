#include "search/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "program/recheck.hpp"

namespace curiopt {
namespace {

// A cut that is broken by less is not worth its row.
constexpr double kLeastViolation = 0.05;
constexpr int kMostCuts = 12;
// Relative to the largest coefficient, and about the square root of epsilon. A smaller remainder is taken for
// rounding error. A wrong step loses the tightening, never a list.
constexpr double kFinestGrid = 1e-8;

bool has(const std::vector<std::uint64_t>& bits, Item item) { return ((bits[item / 64] >> (item % 64)) & 1U) != 0; }

void intersect(std::vector<std::uint64_t>& bits, const std::vector<std::uint64_t>& other) {
  for (int word = 0; word < count(bits); ++word) bits[word] &= other[word];
}

// Euclid's algorithm on some of the offsets, with the step measured afresh on each so that no error grows.
double commonStep(std::span<const Entry> entries, double origin, double noise) {
  double grid = 0;
  for (int place = 0; place < count(entries); place += std::max(1, count(entries) / 40)) {
    const double distance = std::abs(entries[place].coefficient - origin);
    if (distance <= noise) continue;
    double larger = distance, smaller = grid;
    while (smaller > noise) larger = std::exchange(smaller, std::abs(larger - smaller * std::rint(larger / smaller)));
    grid = distance / std::max(1.0, std::rint(distance / larger));
  }
  return grid;
}

}  // namespace

int Cuts::widthOf(RowId id) const {
  const Row& row = program_->rows[id];
  const bool clash = program_->isHard(row) && row.ranks < 0 && program_->shape(id).ones && row.limit < 1.5;
  return !clash ? 0 : row.window > 0 ? row.window : program_->k;
}

void Cuts::reset(const Program& program) {
  program_ = &program;
  graphs_.clear();
  wholeRows_.clear();
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    const Shape& shape = program.shape(id);
    // Its tolerance must be less than 1.
    const bool exact = shape.whole && row.limit == std::floor(row.limit) && program.k * (shape.most - shape.least) < 1e9;
    if (exact && program.isHard(row) && !program.isOff(row) && !row.ordered() && shape.most - shape.least > 2) wholeRows_.push_back(id);
  }
  // Only where caps overlap can a clique be more than one of them.
  for (Item item{0}; item < program.n(); ++item) {
    int widest = 0;
    for (const Membership& membership : program.memberships(item)) {
      const int width = widthOf(membership.row), shared = std::min(width, widest);
      widest = std::max(widest, width);
      if (shared > 1 && std::ranges::find(graphs_, shared, &Graph::window) == graphs_.end()) {
        graphs_.push_back({shared, std::vector<Bits>(program.n())});
      }
    }
  }
}

const Cuts::Bits& Cuts::clashesOf(Graph& graph, Item item, Effort effort) const {
  Bits& bits = graph.clashes[item];
  if (!bits.empty()) return bits;
  bits.resize(program_->n() / 64 + 1);
  for (const Membership& membership : program_->memberships(item)) {
    if (widthOf(membership.row) < graph.window) continue;
    for (const Entry& entry : program_->entries(membership.row)) bits[entry.item / 64] |= 1ULL << (entry.item % 64);
    effort.spend(5 + count(program_->entries(membership.row)));
  }
  bits[item / 64] &= ~(1ULL << (item % 64));
  return bits;
}

void Cuts::addRounded(std::span<const Entry> solution, std::vector<Cut>& cuts, Effort effort) const {
  for (const RowId id : wholeRows_) {
    int divisor = 0;
    double sum = 0;
    for (const auto [item, amount] : solution) {
      const std::span<const Membership> own = program_->memberships(item);
      const auto found = std::ranges::lower_bound(own, id, std::less<int>{}, &Membership::row);
      if (found == own.end() || found->row != id) continue;
      divisor = std::gcd(divisor, static_cast<int>(found->coefficient));
      sum += amount * found->coefficient;
      effort.spend(20);
      if (divisor == 1) break;
    }
    if (divisor < 2) continue;
    Cut cut{{}, std::floor(program_->rows[id].limit / divisor)};
    if (sum / divisor < cut.limit + kLeastViolation) continue;
    for (const auto [item, coefficient] : program_->entries(id)) cut.entries.push_back({item, std::floor(coefficient / divisor)});
    cuts.push_back(std::move(cut));
  }
}

std::vector<Cut> Cuts::separate(std::span<const Entry> solution, std::span<const Item> usable, Effort effort) {
  std::vector<Cut> cuts;
  addRounded(solution, cuts, effort);
  if (graphs_.empty()) return cuts;
  std::vector<Entry> sorted(solution.begin(), solution.end());
  std::ranges::stable_sort(sorted, std::greater{}, &Entry::coefficient);
  const int k = program_->k;
  for (Graph& graph : graphs_) {
    const int capacity = (k + graph.window - 1) / graph.window;
    std::vector<char> covered(program_->n());
    for (const auto [seed, share] : sorted) {
      if (effort.over()) return cuts;
      if (covered[seed] != 0 || (capacity == 1 && share > 1 - kLeastViolation) || count(cuts) >= kMostCuts) continue;
      // `common` holds the items that clash with every member so far.
      Bits common = clashesOf(graph, seed, effort);
      Cut clique{{{seed, 1}}, static_cast<double>(capacity)};
      const auto join = [&](Item item) {
        if (!has(common, item)) return false;
        clique.entries.push_back({item, 1});
        intersect(common, clashesOf(graph, item, effort));
        effort.spend(10 + count(common));
        return true;
      };
      double members = share, worst = kLeastViolation;
      Cut best{};
      for (const auto [item, more] : sorted) {
        if (!join(item)) continue;
        members += more;
        if (graph.window == k) continue;
        // The items that go with some member are those that are neither members nor common.
        double companions = k - members;
        for (const Entry& other : sorted) companions -= has(common, other.item) ? other.coefficient : 0.0;
        effort.spend(count(sorted));
        const double violation = ((graph.window - 1) * (members - 1) - companions) / graph.window;
        if (violation <= worst) continue;
        worst = violation;
        best = {clique.entries, k + graph.window - 1.0};
        for (Entry& entry : best.entries) entry.coefficient = graph.window;
        for (const Item other : usable) {
          if (has(common, other)) best.entries.push_back({other, 1});
        }
      }
      effort.spend(60 + 2 * count(sorted));
      if (members - capacity >= worst - 1e-9) {
        for (const Item item : usable) join(item);
        best = std::move(clique);
      }
      if (best.entries.empty()) continue;
      effort.spend(2 * count(usable));
      for (const Entry& entry : best.entries) covered[entry.item] = 1;
      cuts.push_back(std::move(best));
    }
  }
  return cuts;
}

double roundedLimit(const Program& program, RowId id) {
  const std::span<const Entry> entries = program.entries(id);
  const double limit = program.rows[id].limit, k = program.k;
  const double largest = std::max(program.shape(id).most, -program.shape(id).least);
  const double origin = count(entries) == program.n() ? entries.front().coefficient : 0.0;
  const double grid = commonStep(entries, origin, kFinestGrid * largest);
  if (grid <= kFinestGrid * largest) return limit;
  double offGrid = 0;
  for (const Entry& entry : entries) {
    const double offset = entry.coefficient - origin;
    offGrid = std::max(offGrid, std::abs(offset - grid * std::rint(offset / grid)));
  }
  // A sum of k coefficients lies within `error` of k times the origin plus a multiple of the step. The operations
  // here are on numbers of at most twice the largest for each item, so 16 epsilon of it covers sixteen roundings.
  const double error = k * (offGrid + 16 * kEpsilon * largest);
  const double steps = std::floor((limit + k * largest * kTolerance + 2 * error - k * origin) / grid);
  return std::min(limit, k * origin + steps * grid + 2 * error);
}

}  // namespace curiopt
