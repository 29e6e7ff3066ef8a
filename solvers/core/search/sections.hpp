// Ranks that the relaxation does not tell apart form a section, and it has a binary for each item and section.
#pragma once

#include <span>
#include <vector>

#include "program/program.hpp"

namespace curiopt {

// From the cheapest relaxation to the one that states the whole program.
enum class Layout : char {
  WholeList,  // One section. A rule on order counts only by what it implies for the whole list.
  Sections,   // Ranks that every set of ranks holds alike. Windows are still only implied.
  Ranks,      // Of those, ranks of equal weight; and under a window each rank alone.
};

struct Cell {
  Item item;
  int section;
};

class Sections {
 public:
  void divide(const Program& program, Layout layout);

  [[nodiscard]] int size() const { return count(ranks_); }
  [[nodiscard]] std::span<const Rank> ranks(int section) const { return ranks_[section]; }
  [[nodiscard]] int of(Rank rank) const { return sectionOf_[rank]; }
  // How many of the section's ranks are in a set of the program's matrix.
  [[nodiscard]] int overlap(int rankSet, int section) const { return overlaps_[rankSet * size() + section]; }
  // How many ranks outside the set lie in the sections that it touches.
  [[nodiscard]] int overhang(int rankSet) const { return overhangs_[rankSet]; }
  // Whether these ranks in a row are whole sections.
  [[nodiscard]] bool tile(int first, int width) const;
  // False if a hard row alone keeps the item out of the section.
  [[nodiscard]] bool admits(const Program& program, Cell cell) const;

 private:
  std::vector<int> sectionOf_, overlaps_, overhangs_;
  std::vector<std::vector<Rank>> ranks_;
  std::vector<std::vector<RowId>> required_;  // For each section, the floors that need every one of its places.
};

// The cells that are a relaxation's binaries, by item, and those that it takes for granted.
struct Columns {
  std::vector<Cell> cells, taken;
  std::vector<int> starts;   // Of each item's cells, and the end of the last.
  std::vector<int> takenIn;  // Each item's section, or -1.

  // Sets `starts` and `takenIn` from the cells.
  void index(int items);
};

// An item's part in a relaxation's solution.
struct Part {
  Cell cell;
  int variable;  // -1 for a cell that is taken.
  double x;
};

}  // namespace curiopt
