// The one form of a program, from the rules to the search to the recheck:
//
//     maximise    the sum over ranks of worth(item, rank)  -  penalties  -  the cost of pairs
//     subject to  k different items, and every hard row
//
// A row says that the listed items' coefficients add up to at most a limit: over the whole list, over some ranks,
// or in every window. Row 0 is the budget. A copy shares the coefficients, so a variant of a program is cheap.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "program/index.hpp"
#include "program/vectors.hpp"

namespace curiopt {

// Leaves room for sums, and for products of a value with a coefficient.
inline constexpr double kLargest = 1e100;
inline constexpr RowId kBudgetRow{0};

struct Row {
  double limit = kInfinity;
  // The cost of each unit of excess, and infinite for a hard row. Unit j costs 1 - decay^j of this.
  double penalty = kInfinity;
  double decay = 0;
  // With a level, the row may be exceeded while the level's excesses, each times its unit, keep its allowance.
  double unit = 1;
  int level = -1;
  int source = -1;          // The rule or term that it came from.
  int window = 0;           // Holds in every so many ranks in a row. Its coefficients are then all 1.
  int ranks = -1;           // Holds over this set of ranks of the matrix.
  bool hereditary = false;  // Whatever list keeps it at one length, each prefix keeps it at its own.

  [[nodiscard]] bool ordered() const { return window > 0 || ranks >= 0; }
  [[nodiscard]] double costOf(double excess) const;
};

struct Entry {
  Item item;
  double coefficient;
};

struct Membership {
  RowId row;
  double coefficient;
};

// What a row's coefficients are like. An item outside the row counts as a coefficient of 0.
struct Shape {
  double least = 0, most = 0;
  bool whole = true;  // Small whole numbers, whose sums are exact.
  bool ones = true;   // Every entry is 1.
};

struct RankSet {
  std::vector<char> holds;
  int size = 0;
};

// The coefficients, by row and by item.
struct Matrix {
  std::vector<int> rowStarts{0}, itemStarts;
  std::vector<Entry> entries;
  std::vector<Membership> memberships;
  std::vector<Shape> shapes;
  std::vector<RankSet> rankSets;
};

struct Program {
  int k = 0;
  std::vector<double> values;
  std::vector<double> undiscounted;  // Added to each item's worth at any rank. Empty for none.
  std::vector<double> discount;      // Each rank's weight. Empty if all are 1.
  std::vector<double> merit;         // What orders a list, where that is not `values`.
  std::vector<Row> rows;
  std::vector<double> allowances;
  std::shared_ptr<const Matrix> matrix;
  std::shared_ptr<const Vectors> vectors;

  [[nodiscard]] int n() const { return count(values); }
  [[nodiscard]] int rowCount() const { return count(rows); }

  [[nodiscard]] double worth(Item item, Rank rank) const {
    const double ranked = discount.empty() ? values[item] : discount[rank] * values[item];
    return undiscounted.empty() ? ranked : ranked + undiscounted[item];
  }

  [[nodiscard]] std::span<const Entry> entries(RowId row) const {
    return {matrix->entries.data() + matrix->rowStarts[row], matrix->entries.data() + matrix->rowStarts[row + 1]};
  }

  // By rising row.
  [[nodiscard]] std::span<const Membership> memberships(Item item) const {
    const Membership* first = matrix->memberships.data();
    return {first + matrix->itemStarts[item], first + matrix->itemStarts[item + 1]};
  }

  [[nodiscard]] const Shape& shape(RowId row) const { return matrix->shapes[row]; }
  [[nodiscard]] const RankSet& ranksOf(const Row& row) const { return matrix->rankSets[row.ranks]; }
  [[nodiscard]] bool covers(const Row& row, Rank rank) const {
    return row.ranks < 0 || ranksOf(row).holds[rank] != 0;
  }

  // The budget has an entry for every item, or none.
  [[nodiscard]] double weight(Item item) const {
    return matrix->rowStarts[1] > 0 ? matrix->entries[item].coefficient : 0.0;
  }

  [[nodiscard]] bool isHard(const Row& row) const {
    return row.level < 0 ? row.penalty == kInfinity : allowances[row.level] == 0;
  }

  // Whether the row neither bars nor costs anything.
  [[nodiscard]] bool isOff(const Row& row) const {
    return row.limit == kInfinity || (row.penalty == 0 && (row.level < 0 || allowances[row.level] == kInfinity));
  }

  // Whether the row is kept only by listing its one item.
  [[nodiscard]] bool needsItem(RowId id) const { return rows[id].limit < 0 && count(entries(id)) == 1 && isHard(rows[id]); }

  // Whether the first item goes before the second, where no rule says otherwise.
  [[nodiscard]] bool precedes(Item first, Item second) const {
    const std::vector<double>& key = merit.empty() ? values : merit;
    return key[first] != key[second] ? key[first] > key[second] : first < second;
  }

  [[nodiscard]] bool hasOrder() const;
  [[nodiscard]] bool hasWindows() const;
  // The ranks by falling weight.
  [[nodiscard]] std::vector<Rank> ranksByWeight() const;
  // Puts the items in the order that is worth most, if there are no rules on order.
  void sort(List& list) const;
  // The same rules with no objective. Lists keep their order.
  [[nodiscard]] Program withoutObjective() const;
  // For vectors of tags alone: each repeat of a tag costs as much as its cheapest pair, so no list is worth less.
  [[nodiscard]] Program withPairsAsPenalties() const;
  // The same program on these items alone, numbered in the order given, which must be rising.
  // After them come so many wildcards, each as good in every row as any other item.
  [[nodiscard]] Program restrictedTo(std::span<const Item> items, int wildcards = 0) const;
};

// Gives a program its rows. All that it is given is checked here, so that the search can trust a program.
class ProgramWriter {
 public:
  // The program has its k and its objective. `weights` has one for each item, or none.
  ProgramWriter(Program program, std::span<const double> weights, double budget);
  // To add rows to a copy.
  explicit ProgramWriter(const Program& program);

  // The number of a set of ranks, for `Row::ranks`. Those past the end of the list hold no item.
  int rankSet(std::span<const int> ranks);
  // How many ranks one sum of the row covers.
  [[nodiscard]] int places(const Row& row) const;
  // Entries go by rising item. A row that no list could exceed is left out.
  void add(Row row, std::span<const Entry> entries);
  Program finish();

 private:
  Shape shapeOf(std::span<const Entry> entries) const;

  Program program_;
  std::shared_ptr<Matrix> matrix_ = std::make_shared<Matrix>();
};

// Throws std::invalid_argument unless the condition holds.
void refuse(const char* message);
inline void require(bool condition, const char* message) {
  if (!condition) refuse(message);
}

}  // namespace curiopt
