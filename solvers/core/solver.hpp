// One program in, one rechecked solution out.
//
// The exact method is the tree search, which nearly always ends within its first turn. If it does not, it takes
// turns of growing length with the tabu search, after the two heuristics have given their lists. So at any limit its
// list is no worse than a greedy fill, and at any limit on work no worse than theirs.
#pragma once

#include <memory>
#include <span>

#include "program/incumbent.hpp"
#include "search/knapsack.hpp"
#include "search/placement.hpp"
#include "search/tree.hpp"

namespace curiopt {

enum class Method : char { Exact, Lagrangian, Greedy };

struct Task {
  Method method = Method::Exact;
  std::span<const Item> start;  // A list to improve on, if it is feasible.
  bool anyList = false;         // The first list will do.
  double goodGap = 0;           // A long search settles for this.
  double shareWithoutList = 1;  // Of the effort, after which a search that has found no list gives up.
};

// It keeps its memory from one program to the next, and is for one thread at a time.
class Solver {
 public:
  // The list keeps every rule, but only `putInOrder` settles which of its equally good orders it has.
  Solution solve(const Program& program, const Task& task, Effort effort);
  void putInOrder(const Program& program, Solution& solution, Effort effort);
  // The best list of exactly these items, which someone else chose and bounded. Throws InvalidList if there is none.
  Solution adopt(const Program& program, List items, double bound, Effort effort);
  Recheck& recheck() { return incumbent_.recheck(); }

 private:
  void exact(const Task& task, Effort effort);
  // Briefly solves a program on the same items, offers its list, and returns its bound.
  double consult(const Program& simpler, const Task& task, Effort effort);
  // Past a deadline, only the lack of a list is worth more time.
  [[nodiscard]] bool isOverdue(Effort effort) const { return incumbent_.found() && effort.late(); }
  void turnOfTree(Effort effort);
  // A short tabu search, which starts from this list however short or invalid.
  void repair(const List& list, std::span<const double> promise, Effort effort);
  void greedy(Effort effort);
  void lagrangian(Tree& tree, Effort effort);
  // Offers a fill, and returns it.
  List offerFill(const struct FillOptions& options, Effort effort);
  void boundByBestItems();
  Solver& helper();

  const Program* program_ = nullptr;
  Incumbent incumbent_;
  Tree tree_;
  Knapsack knapsack_;
  Placement placement_;
  double multiplier_ = 0;
  bool withKnapsack_ = false;
  std::unique_ptr<Solver> helper_;
};

}  // namespace curiopt
