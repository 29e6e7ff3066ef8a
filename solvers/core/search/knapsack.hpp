// The core dynamic program, for a program whose only row is the budget.
//
// It enumerates changes to the *base*, the items of the root's solution. A change *loses* the sum of
// its items' reduced costs, and a list that beats the incumbent loses less than the gap. Items are decided cheapest
// first, on a Pareto front of weight and value for each number of items (Nemhauser and Ullmann, 1969; Pisinger,
// 1997). A state is removed only when it is dominated, or when its loss and the least loss of completing it with
// the items to come reach the gap.
//
// Where value is nearly linear in weight, as in subset sum, few states are removed. Once the front is large, further
// items go to a second one, and a sweep finds the best pair of states (Horowitz and Sahni, 1974).
#pragma once

#include <array>
#include <vector>

#include "program/incumbent.hpp"
#include "search/tree.hpp"

namespace curiopt {

class Knapsack {
 public:
  static bool applies(const Program& program);
  // After the tree's root is solved.
  void reset(const Program& program, const Tree& tree, Incumbent& incumbent, Effort effort);
  // Goes on, and lowers the incumbent's bound if it ends within the effort. False once it can do no more.
  bool search(Effort effort);

 private:
  // A change to the base. `surplus` is the number of items that it adds, less those that it removes.
  struct State {
    double weight, value, loss;
    int surplus, link;
  };

  struct Link {
    int before;
    Item item;
  };

  struct Change {
    double loss;
    Item item;
  };

  // What a state must stay within to be of use.
  struct Limits {
    double loss = -kInfinity, weight = kInfinity, value = -kInfinity;
  };

  // States by surplus and then weight. Those of one surplus begin at `starts[surplus - lowest]`.
  struct Front {
    std::vector<State> states;
    std::vector<int> starts;
    std::vector<double> leastLosses;
    List items;  // Those decided here.
    int size = 0, lowest = 0;

    [[nodiscard]] int highest() const { return lowest + count(leastLosses) - 1; }
    void clear();
  };

  void takeBase(const Tree& tree, Effort effort);
  [[nodiscard]] double gap() const { return bound_ - incumbent_->objective(); }
  void offerBestPair(const Front& front, const Front& other, const State& step, Item item, Effort effort);
  void setLimits(const Front& front, const Front& other);
  void limitByExtremes(const Front& front, const Front& other);
  void extend(Front& front, const State& step, Item item);

  const Program* program_ = nullptr;
  Incumbent* incumbent_ = nullptr;
  std::vector<char> base_, trial_;
  std::array<std::vector<Change>, 2> changes_;  // Heaps of the items to add, and of those to remove.
  int needed_ = 0;                              // The surplus that makes a list.
  double room_ = 0, baseValue_ = 0, bound_ = 0;
  double rounding_ = 0, roundingOfWeight_ = 0, tolerance_ = 0, unresolved_ = 0;
  std::array<Front, 2> fronts_;
  std::vector<State> merged_;
  std::vector<Link> links_;
  std::vector<Limits> limits_;  // For each surplus, from one below the front's lowest.
  List list_;
};

}  // namespace curiopt
