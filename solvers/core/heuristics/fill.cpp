#include "heuristics/fill.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "heuristics/tally.hpp"

namespace curiopt {
namespace {

// A level counts for this many of the next, which is near enough to their order for a first list.
constexpr double kLevelRatio = 1e4;

// What taking an item at the present rank would do.
struct Effect {
  int broken = 0;  // Hard rows.
  int overShare = 0;
  double violation = 0, cost = 0;
  bool forGood = false;  // No later rank can take it either.
};

class Filler {
 public:
  Filler(const Program& program, const FillOptions& options)
      : program_(program),
        options_(options),
        tally_(program),
        places_(program.rows.size()),
        relief_(program.rows.size()) {
    for (RowId id{0}; id < program.rowCount(); ++id) {
      const Row& row = program.rows[id];
      places_[id] = row.ranks < 0 ? program.k : program.ranksOf(row).size;
      if (program.shape(id).least >= 0 || program.isOff(row)) continue;
      floors_.push_back(id);
      for (const Entry& entry : program.entries(id)) relief_[id] += std::min(entry.coefficient, 0.0);
    }
    levelWeights_.assign(program.allowances.size(), 1.0);
    for (int level = count(levelWeights_) - 1; level > 0; --level) {
      levelWeights_[level - 1] = std::min(levelWeights_[level] * kLevelRatio, kLargest);
    }
    if (program.vectors) listedSum_.resize(program.vectors->axes);
  }

  List run(Effort effort) {
    const bool own = options_.preference.empty();
    std::vector<double> worth(program_.n());
    for (Item item{0}; item < program_.n(); ++item) {
      const double merit = program_.merit.empty() ? program_.values[item] : program_.merit[item];
      worth[item] = !own ? options_.preference[item]
                         : merit + (program_.undiscounted.empty() ? 0 : program_.undiscounted[item]);
    }
    // The candidates are sorted only as far as they are looked at. Those before `first` are listed or barred.
    List order(program_.n());
    std::iota(order.begin(), order.end(), Item{0});
    const auto better = [&](Item a, Item b) { return worth[a] != worth[b] ? worth[a] > worth[b] : a < b; };
    int first = 0, sorted = std::ranges::is_sorted(order, better) ? program_.n() : 0;
    effort.spend(tally_.work() + 4 * program_.n());
    List list;
    for (Rank rank{0}; rank < program_.k; ++rank) {
      const Effect outsider = outsiderAt(rank);
      std::tuple best(kInfinity, 0, 0.0);
      int chosen = -1, place = first;
      for (; place < program_.n(); ++place) {
        if (place == sorted) {
          sorted = std::min(program_.n(), 2 * sorted + 2 * program_.k + 16);
          std::nth_element(order.begin() + place, order.begin() + sorted - 1, order.end(), better);
          std::sort(order.begin() + place, order.begin() + sorted, better);
          effort.spend(8 * (program_.n() - place) + 40 * (sorted - place));
        }
        const Item item = order[place];
        const auto& [violation, overShare, loss] = best;
        if (violation <= 0 && overShare == 0 && -worth[item] >= loss && !(own && program_.vectors)) break;
        effort.spend(10 + 5 * count(program_.memberships(item)));
        if (effort.over() && (chosen >= 0 || place > first + 64)) break;
        const Effect effect = effectOf(item, rank, outsider, own);
        if (effect.forGood) order[place] = Item{-1};
        const std::tuple score(effect.violation, effect.overShare, effect.cost - worth[item]);
        if (effect.broken == 0 && (chosen < 0 || score < best)) {
          best = score;
          chosen = place;
        }
      }
      if (chosen < 0) break;
      list.push_back(std::exchange(order[chosen], Item{-1}));
      take(list.back(), rank);
      const auto kept =
          std::remove(std::make_reverse_iterator(order.begin() + place), order.rend() - first, Item{-1});
      first = static_cast<int>(kept.base() - order.begin());
    }
    return list;
  }

 private:
  // The excess that is certain if an item with this coefficient takes the rank.
  [[nodiscard]] double certainExcess(RowId id, Rank rank, double coefficient) const {
    const Row& row = program_.rows[id];
    const bool covered = program_.covers(row, rank);
    const int after = row.ranks < 0 ? program_.k - rank - 1 : places_[id] - (covered ? 1 : 0);
    const double least = program_.shape(id).least;
    double rest = options_.lookingAhead ? after * least : 0.0;
    if (least < 0) rest = std::max(after * least, relief_[id] - std::min(coefficient, 0.0));
    return tally_.excess(id, tally_.sum(id) + (covered ? coefficient : 0.0) + rest);
  }

  void charge(Effect& effect, RowId id, double excess, double least, int sign) const {
    const Row& row = program_.rows[id];
    if (program_.isHard(row)) {
      effect.broken += excess > 0 ? sign : 0;
    } else if (row.level >= 0) {
      effect.violation += sign * levelWeights_[row.level] * row.unit * std::max(excess - least, 0.0);
    } else if (excess > least) {
      effect.cost += sign * (row.costOf(excess) - row.costOf(least));
    }
  }

  void chargeSum(Effect& effect, RowId id, Rank rank, double coefficient, int sign) const {
    const Row& row = program_.rows[id];
    const double excess = certainExcess(id, rank, coefficient), least = program_.shape(id).least;
    if (excess > 0)
      charge(effect, id, excess, certainExcess(id, rank, program_.covers(row, rank) ? least : 0.0), sign);
    if (!program_.isHard(row) || row.ranks >= 0) return;
    effect.forGood |= excess > 0 && least >= 0;
    const bool shared = options_.sharing && !program_.shape(id).whole;
    if (shared && tally_.sum(id) + coefficient * (program_.k - rank) > tally_.limit(id)) effect.overShare += sign;
  }

  // The effect of an item that is in no row, which only a floor can mind.
  [[nodiscard]] Effect outsiderAt(Rank rank) const {
    Effect effect;
    for (const RowId id : floors_) chargeSum(effect, id, rank, 0, 1);
    return effect;
  }

  Effect effectOf(Item item, Rank rank, Effect effect, bool withCosts) {
    for (const auto [id, coefficient] : program_.memberships(item)) {
      if (tally_.limit(id) == kInfinity) continue;
      if (program_.rows[id].window > 0) {
        for (const double sum : tally_.at(id, rank))
          charge(effect, id, tally_.excess(id, sum + 1), tally_.excess(id, sum), 1);
        continue;
      }
      if (program_.shape(id).least < 0) chargeSum(effect, id, rank, 0, -1);
      chargeSum(effect, id, rank, coefficient, 1);
    }
    if (program_.vectors) effect.cost += 2 * program_.vectors->dot(item, listedSum_);
    if (!withCosts) effect.cost = 0;
    return effect;
  }

  void take(Item item, Rank rank) {
    tally_.place(item, rank);
    for (const auto [id, coefficient] : program_.memberships(item)) relief_[id] -= std::min(coefficient, 0.0);
    for (RowId id{0}; id < program_.rowCount() && !program_.matrix->rankSets.empty(); ++id) {
      places_[id] -= program_.covers(program_.rows[id], rank) ? 1 : 0;
    }
    if (program_.vectors) program_.vectors->add(item, 1, listedSum_);
  }

  const Program& program_;
  const FillOptions& options_;
  Tally tally_;
  std::vector<int> places_;     // How many of a row's ranks are still empty.
  std::vector<double> relief_;  // The sum of a row's negative coefficients among the items left.
  std::vector<RowId> floors_;
  std::vector<double> levelWeights_, listedSum_;
};

}  // namespace

List fill(const Program& program, const FillOptions& options, Effort effort) {
  return Filler(program, options).run(effort);
}

bool isMatroid(const Program& program) {
  if (program.vectors || !(program.discount.empty() || program.undiscounted.empty()) || !program.merit.empty())
    return false;
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    const bool cap =
        program.isHard(row) && !row.ordered() && program.shape(id).ones && row.limit == std::floor(row.limit);
    if (!program.isOff(row) && !(cap && row.limit >= 0)) return false;
  }
  for (Item item{0}; item < program.n(); ++item) {
    // A ban takes the item out of the ground set, and so does not count as a second group.
    const auto capped = [&](Membership own) {
      return !program.isOff(program.rows[own.row]) && program.rows[own.row].limit > 0;
    };
    if (std::ranges::count_if(program.memberships(item), capped) > 1) return false;
  }
  return true;
}

}  // namespace curiopt
