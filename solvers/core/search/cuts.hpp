// Cutting planes. Each holds for every list that the recheck accepts, by counting alone.
//
// Items that share a hard cap of 1 *clash*: they cannot both be listed or, under a window, stand that near.
//
// - Of a clique, in which every two items clash, a list holds at most one for each window's width.
// - Under a window of w, each member of a clique but the last is followed by w - 1 items that do not clash with it.
//   So (w - 1) * (members - 1) is at most the number of listed items that go with some member, as in Hall's theorem.
// - A row of whole numbers may be divided by any whole number, and then rounded down on both sides (Chvatal, 1973).
//   The divisor tried is the greatest that the solution's coefficients have in common.
//
// Cliques are grown greedily from the solution, and an item's clashes are found only when it is first asked for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "program/meter.hpp"
#include "program/program.hpp"

namespace curiopt {

struct Cut {
  std::vector<Entry> entries;
  double limit;
};

class Cuts {
 public:
  void reset(const Program& program);
  [[nodiscard]] bool any() const { return !graphs_.empty() || !wholeRows_.empty(); }
  // Cuts that this solution breaks. They hold for lists of the `usable` items, which come in the order of their
  // promise.
  std::vector<Cut> separate(std::span<const Entry> solution, std::span<const Item> usable, Effort effort);

 private:
  using Bits = std::vector<std::uint64_t>;

  struct Graph {
    int window;  // The length of the list, for items that cannot both be listed.
    std::vector<Bits> clashes;
  };

  void addRounded(std::span<const Entry> solution, std::vector<Cut>& cuts, Effort effort) const;
  const Bits& clashesOf(Graph& graph, Item item, Effort effort) const;
  [[nodiscard]] int widthOf(RowId id) const;

  const Program* program_ = nullptr;
  std::vector<Graph> graphs_;
  std::vector<RowId> wholeRows_;
};

// A lower limit for a hard row on the whole list whose coefficients lie on a grid: the greatest sum on that grid
// within the row's own. Without it no bound can show that even numbers leave an odd limit unfilled.
double roundedLimit(const Program& program, RowId id);

}  // namespace curiopt
