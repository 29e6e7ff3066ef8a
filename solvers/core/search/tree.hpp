// The one tree search: depth-first branch and bound on cores that grow until the incumbent is proved.
//
// A list that differs from the root's solution in a cell loses at least that cell's reduced cost. So every list
// within `delta` of the root's bound lies in the *core* of the cells whose reduced cost is less (Balas and Zemel,
// 1980). A *pass* searches the core for those lists alone. If it finds none, `delta` grows.
//
// Whatever a pass leaves out is recorded with its bound, so a pass that ends proves that no list beats the greatest
// of those bounds and the incumbent. The search can pause at any node, and resume.
//
// Rules on order that do not bind cost almost nothing: the search begins with one section, and divides the ranks
// further only when it meets sets whose best order is worth less than their bound, or that have none.
#pragma once

#include <optional>
#include <vector>

#include "program/incumbent.hpp"
#include "search/active_set.hpp"
#include "search/branching.hpp"
#include "search/formulation.hpp"
#include "search/placement.hpp"
#include "search/simplex.hpp"

namespace curiopt {

class Tree {
 public:
  // The program has from 1 to n places.
  void reset(const Program& program, Incumbent& incumbent, Effort effort);
  // Goes on with the root's relaxation, and returns whether that is done.
  bool solveRoot(Effort effort);
  // Goes on until the incumbent is settled or the effort is spent.
  void search(Effort effort);
  // For a search that has turned out to be long.
  void strengthen(Effort effort);

  [[nodiscard]] const Relaxation& root() const { return *root_; }
  [[nodiscard]] bool isBranching() const { return rootSolved_; }
  [[nodiscard]] double rootBound() const { return rootBound_; }
  [[nodiscard]] const Formulation& formulation() const { return formulation_; }
  // A list to repair, in which the items that must be listed keep their rules. Empty if none is known.
  [[nodiscard]] const List& sketch() const { return sketch_; }
  // For each item, how much the root gains by listing it. Those in its solution come first, in the order of their
  // amounts.
  [[nodiscard]] std::vector<double> promise() const;

 private:
  struct Bounded {
    double bound;
    Relaxation::State state;
  };

  // A child that waits, with its parent's bound.
  struct Node {
    double bound;
    Branch branch;
  };

  enum class Step : char { Branched, Closed, Paused };

  // Starts afresh on the formulation as it now is.
  void begin();
  [[nodiscard]] Layout dueLayout() const;
  void refine(Effort effort);
  // Whether a solution's sections decide what it is worth under a discount.
  [[nodiscard]] bool isExact() const;
  Bounded relax(Relaxation& relaxation, const Columns& columns, double threshold, Effort effort);
  // A bound, rounded down if every objective is a whole number.
  [[nodiscard]] double attainable(double bound) const { return formulation_.whole() ? std::floor(bound) : bound; }
  [[nodiscard]] double threshold() const { return std::max(threshold_, incumbent_->cutoff()); }
  void leaveOut(double bound) { leftOut_ = std::max(leftOut_, bound); }
  void beginPass(Effort effort);
  void endPass();
  Step expand(Effort effort);
  void fixByReducedCost(double bound);
  // Offers the solution, whose items are whole. Returns a branch if its sections are still to be decided.
  std::optional<Branch> offerSolution(double gap, Effort effort);
  // Takes note of a set that did not reach its bound.
  void misjudge(bool decided);
  // Proves that there is no list if the items that must be listed have no order, whatever the others are.
  void tryPins(Effort effort);
  void offerCells(bool fixedOnly, bool decisive, Effort effort);
  Step descend(const Branch& branch, Effort effort);
  // False if the child holds only lists that others dominate.
  bool enter(const Branch& branch, bool above, Effort effort);
  // Moves on to the next node that waits. False if there is none.
  bool backtrack(Effort effort);

  const Program* program_ = nullptr;
  Incumbent* incumbent_ = nullptr;
  Formulation formulation_;
  Branching branching_;
  Placement placement_;
  Simplex linearRoot_, linearCore_;
  ActiveSet quadraticRoot_, quadraticCore_;
  Relaxation *root_ = nullptr, *core_ = nullptr;

  Layout layout_ = Layout::WholeList;  // The finest that has been tried. It may have been too large to use.
  bool ordered_ = false, strengthened_ = false, pinsTried_ = false, rootSolved_ = false, inPass_ = false;
  double rootBound_ = 0, delta_ = 0, firstDelta_ = 0;
  int misjudged_ = 0, turns_ = 0;
  double placementWork_ = 0;  // The most that is spent on the order of one set.
  List undecided_;            // The last set for which that was not enough.

  Columns columns_;
  std::vector<int> kept_, taken_;
  std::vector<Node> waiting_;
  double threshold_ = 0;  // The pass looks only for lists above this.
  double leftOut_ = 0, nodeBound_ = 0;
  std::int64_t nodes_ = 0;
  double blindBranches_ = 0, mostBlindBranches_ = 0;
  List list_, sketch_;
};

}  // namespace curiopt
