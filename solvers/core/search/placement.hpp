// The order of a set of items under the rules on order.
//
// Items that those rules treat alike are one kind. The search fills the ranks in turn, depth first over kinds. It
// turns back as soon as the items left cannot keep some row, or cannot make up for what a discount has cost, and
// remembers the states from which it failed.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "program/incumbent.hpp"

namespace curiopt {

class Placement {
 public:
  // Offers the best order of the set, if any beats the incumbent. Returns false if the effort ran out first.
  bool offerBest(const Program& program, List set, Incumbent& incumbent, Effort effort);
  // Of the orders that are as good as this feasible one, takes the one with the earlier item at the first rank where
  // they differ. If the effort runs out, it takes one that no exchange of two items makes earlier.
  void takeFirst(const Program& program, List& list, Recheck& recheck, Effort effort);

 private:
  enum class Preference : char { Merit, Urgency };
  enum class Result : char { Found, None, OutOfEffort };

  struct Kind {
    std::vector<Item> items;  // By merit.
    std::vector<int> grades;  // For each limit, which of its coefficients these items have.
    double weight;            // Of the ranks that they may take, or -1 for any.
    int placed = 0;
  };

  // A row on order that the set could exceed.
  struct Limit {
    const Row* row;
    std::vector<double> coefficients;  // Distinct, and rising.
    std::vector<int> left;             // How many items with each are still to be placed.
    std::vector<int> ranks;            // Of the members placed, for a window.
    int places;                        // The row's ranks that are still empty.
    double tolerance;
  };

  // False if the rows without order already make the set infeasible.
  bool prepare(const Program& program, const List& list, const Assessment& assessment, bool keepingWeights, Effort effort);
  void findLimits(const List& list);
  void findKinds(const List& list, bool keepingWeights);
  Result search(Preference preference, Recheck& recheck, Effort effort);
  void listChoices(int rank, Preference preference);
  void place(int kind, int rank);
  void takeBack(int rank);
  // At least this excess is certain, once the ranks up to this one are filled.
  [[nodiscard]] double leastExcess(int number, int rank) const;
  // What the discount costs at least, beside the set's best order, once the ranks up to this one are filled.
  [[nodiscard]] double leastLoss(int rank) const;
  bool canSucceed(int rank);
  const std::string& stateAfter(int rank);

  const Program* program_ = nullptr;
  std::vector<Limit> limits_;
  std::vector<Kind> kinds_;
  int widest_ = 0;
  std::vector<double> allowed_, used_;  // For each level.
  double plainObjective_ = 0;           // Without the penalties on order.
  double mostCost_ = 0;                 // Those penalties must be less than this.
  bool weighing_ = false;  // Items may change the weight of their ranks.
  double bestWorth_ = 0;
  std::vector<Rank> byWeight_;
  std::vector<std::pair<int, int>> byMerit_;  // Each item's kind, and its place there.
  std::vector<double> losses_;                // After each rank.
  List order_;
  std::vector<int> kindAt_;
  std::vector<std::vector<int>> choices_;  // For each rank, the kinds still to try, from the back.
  std::vector<double> sums_;               // After each rank, each limit's sum or, for a window, its excess.
  std::vector<double> keys_;
  std::unordered_map<std::string, double> failed_;  // With the least loss at which each did.
  std::string state_;
};

}  // namespace curiopt
