// The best way to give each of a few items a rank of its own, as the ranks that each may take are narrowed.
//
// It is the Hungarian method by shortest augmenting paths (Tomizawa, 1971). The prices stay valid when ranks are
// taken away, so only an item that loses its rank needs a new path. A copy is a saved state.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "program/index.hpp"

namespace curiopt {

// A bit for each rank.
using RankMask = std::uint64_t;

class Assignment {
 public:
  static constexpr int kMostRanks = 64;

  // An item at a rank is worth its value times the rank's weight. Both must outlast the use.
  void reset(std::span<const double> values, std::span<const double> weights) {
    values_ = values;
    weights_ = weights;
    slots_.assign(values.size(), {});
    // With these prices each item would take the rank of its own number, if both fell.
    for (int rank = count(slots_) - 2; rank >= 0; --rank) {
      slots_[rank].price = slots_[rank + 1].price + (weights[rank] - weights[rank + 1]) * values[rank];
    }
    for (int item = 0; item < count(slots_); ++item) {
      slots_[item].profit = -kInfinity;
      for (int rank = 0; rank < count(slots_); ++rank) {
        slots_[item].profit = std::max(slots_[item].profit, values[item] * weights[rank] - slots_[rank].price);
      }
    }
  }

  // False if the items cannot all have a rank. A rank that was closed to an item stays so.
  bool narrow(std::span<const RankMask> masks, double& work) {
    for (int item = 0; item < count(slots_); ++item) {
      int& rank = slots_[item].rank;
      slots_[item].open &= masks[item];
      if (rank >= 0 && (masks[item] >> rank & 1U) == 0) slots_[std::exchange(rank, -1)].item = -1;
    }
    for (int item = 0; item < count(slots_); ++item) {
      if (slots_[item].rank < 0 && !augment(item, work)) return false;
    }
    return true;
  }

  [[nodiscard]] double worth() const {
    double sum = 0;
    for (int item = 0; item < count(slots_); ++item) sum += values_[item] * weights_[slots_[item].rank];
    return sum;
  }

  // The least that is lost by giving the item this rank.
  [[nodiscard]] double loss(int item, int rank) const {
    return slots_[item].profit + slots_[rank].price - values_[item] * weights_[rank];
  }

 private:
  // Of the item with this number, and of the rank with it.
  struct Slot {
    double profit = 0, price = 0;
    int rank = -1, item = -1;
    RankMask open = ~RankMask{0};
  };

  bool augment(int first, double& work) {
    std::array<double, kMostRanks> distance;  // NOLINT(cppcoreguidelines-pro-type-member-init): set once reached.
    std::array<int, kMostRanks> from;         // NOLINT(cppcoreguidelines-pro-type-member-init)
    RankMask reached = 0, settled = 0;
    int nearest = -1;
    double length = 0;
    for (int item = first; item >= 0; item = slots_[nearest].item) {
      for (RankMask open = slots_[item].open & ~settled; open != 0; open &= open - 1) {
        const int rank = std::countr_zero(open);
        const double through = length + loss(item, rank);
        if ((reached >> rank & 1U) != 0 && through >= distance[rank]) continue;
        distance[rank] = through;
        from[rank] = item;
      }
      reached |= slots_[item].open;
      if (reached == settled) return false;
      length = kInfinity;
      for (RankMask open = reached & ~settled; open != 0; open &= open - 1) {
        const int rank = std::countr_zero(open);
        if (distance[rank] < length ||
            (distance[rank] == length && slots_[rank].item < 0 && slots_[nearest].item >= 0)) {
          length = distance[nearest = rank];
        }
      }
      work += 20 + 4 * std::popcount(reached & ~settled);
      settled |= RankMask{1} << nearest;
    }
    slots_[first].profit -= length;
    for (; settled != 0; settled &= settled - 1) {
      Slot& slot = slots_[std::countr_zero(settled)];
      const double rise = length - distance[std::countr_zero(settled)];
      slot.price += rise;
      if (slot.item >= 0) slots_[slot.item].profit -= rise;
    }
    while (nearest >= 0) nearest = std::exchange(slots_[slots_[nearest].item = from[nearest]].rank, nearest);
    return true;
  }

  std::span<const double> values_, weights_;
  std::vector<Slot> slots_;
};

}  // namespace curiopt
