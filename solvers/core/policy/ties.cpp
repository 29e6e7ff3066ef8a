#include "policy/ties.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <tuple>

#include "heuristics/tally.hpp"

namespace curiopt {
namespace {

// Where very many items tie and the rules bar most exchanges, the trials stop at this many for each item.
constexpr std::int64_t kTrialsAnItem = 200;

auto keyOf(const Program& program, Item item) {
  return std::tuple(program.values[item], program.isOff(program.rows[kBudgetRow]) ? 0.0 : program.weight(item),
                    program.undiscounted.empty() ? 0.0 : program.undiscounted[item]);
}

// Puts `entering` at the rank in place of `leaving`, if that changes no row's excess.
bool tryExchange(const Program& program, Tally& tally, Rank rank, Item leaving, Item entering) {
  const auto excesses = [&] {
    double total = 0, mix = 1;
    for (const Item item : {leaving, entering}) {
      for (const Membership& membership : program.memberships(item)) {
        // Each row has a weight of its own, so that a rise in one does not hide behind a fall in another.
        for (const double sum : tally.at(membership.row, rank))
          total += (mix *= 1.0009765625) * tally.excess(membership.row, sum);
      }
    }
    return total;
  };
  const double before = excesses();
  tally.place(leaving, rank, -1);
  tally.place(entering, rank);
  if (std::abs(excesses() - before) <= 1e-13 * before) return true;
  tally.place(entering, rank, -1);
  tally.place(leaving, rank);
  return false;
}

}  // namespace

void preferEarlier(const Program& program, List& list, Recheck& recheck) {
  // Items that are alike in all else may still differ in their vectors.
  if (program.vectors || list.empty()) return;
  // A bit for the hash of each listed value, which tells at once that most items tie with none.
  const int bits = static_cast<int>(std::bit_width(list.size())) + 6;
  const auto hashOf = [&](Item item) {
    return (std::bit_cast<std::uint64_t>(program.values[item] + 0.0) * 0x9E3779B97F4A7C15ULL) >> (64 - bits);
  };
  std::vector<bool> seen(std::size_t{1} << bits), listed(program.n());
  for (const Item item : list) seen[hashOf(item)] = listed[item] = true;
  const Item last = std::ranges::max(list);
  List rivals;
  for (Item item{0}; item < last; ++item) {
    if (seen[hashOf(item)] && !listed[item]) rivals.push_back(item);
  }
  if (rivals.empty()) return;

  // The listed ranks by key, and within a key from the latest item.
  std::vector<Rank> ranks = program.ranksByWeight();
  const auto keyAt = [&](Rank rank) { return keyOf(program, list[rank]); };
  std::optional<Tally> tally;
  const List original = list;
  std::int64_t trials = kTrialsAnItem * program.n();
  for (bool changed = true; std::exchange(changed, false);) {
    std::ranges::sort(ranks,
                      [&](Rank a, Rank b) { return keyAt(a) != keyAt(b) ? keyAt(a) < keyAt(b) : list[a] > list[b]; });
    for (Item& rival : rivals) {
      for (const Rank rank : std::ranges::equal_range(ranks, keyOf(program, rival), {}, keyAt)) {
        if (--trials < 0) break;
        if (list[rank] < rival) continue;
        if (!tally) {
          tally.emplace(program);
          for (Rank each{0}; each < program.k; ++each) tally->place(list[each], each);
        }
        if (!tryExchange(program, *tally, rank, list[rank], rival)) continue;
        std::swap(list[rank], rival);
        changed = true;
        break;
      }
    }
    std::ranges::sort(rivals);
  }
  if (list != original && !recheck.assess(program, list).feasible) list = original;
}

}  // namespace curiopt
