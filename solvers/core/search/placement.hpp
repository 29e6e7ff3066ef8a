// The best order of a set of items, under the rules on order and the discount.
//
// Items that those rules treat alike are one kind, and go in the order of their merit. The search fills the ranks in
// turn, depth first over kinds, and remembers the states from which it failed. It turns back as soon as the items
// left cannot keep some row, or cannot be assigned to the ranks left at a worth that would count.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "program/incumbent.hpp"
#include "search/assignment.hpp"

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

  struct Member {
    Item item;
    int number;    // By merit, in the whole set.
    int deadline;  // The last rank that it may have.
  };

  struct Kind {
    std::vector<Member> members;  // By merit, and by deadline too.
    std::vector<int> grades;      // For each limit, which of its coefficients these items have.
    double weight;                // Of the ranks that they may take, or -1 for any.
    int placed = 0;
  };

  // A row on order that the set could exceed.
  struct Limit {
    const Row* row;
    std::vector<double> coefficients;  // Distinct, and rising.
    std::vector<int> left;             // How many items with each are still to be placed.
    std::vector<int> ranks;            // Of the members placed, for a window.
    std::vector<int> kinds;            // Its members, for a window.
    int places;                        // The row's ranks that are still empty.
    RankMask mask;                     // All its ranks.
    double tolerance;
  };

  // False if the rows without order already make the set infeasible.
  bool prepare(const Program& program, const List& list, const Assessment& assessment, bool keepingWeights,
               Effort effort);
  void findLimits(const List& list);
  void findKinds(const List& list, bool keepingWeights);
  Result search(Preference preference, Recheck& recheck, Effort effort);
  void listChoices(int rank, Preference preference);
  void place(int kind, int rank);
  void takeBack(int rank);
  bool narrowByWindow(const Limit& limit);
  // These four look ahead from the point at which so many ranks are filled.
  [[nodiscard]] double leastExcess(int number, int filled) const;
  void narrowBySum(int number, int filled);
  bool findOpenRanks(int filled);
  bool canSucceed(int filled);
  const std::string& stateAfter(int rank);

  const Program* program_ = nullptr;
  std::vector<Limit> limits_;
  std::vector<Kind> kinds_;
  std::vector<int> deadlines_;  // By place in the list given.
  int widest_ = 0;
  std::vector<double> allowed_, used_;  // For each level.
  double plainObjective_ = 0;  // In the order that is best without rules, and without the penalties on order.
  double mostCost_ = 0;        // An order must lose less than this.
  double work_ = 0;            // Not yet reported.

  bool assigning_ = false, sortingRuns_ = false;
  RankMask borders_ = 0;                  // The ranks that some rule tells from the one before.
  std::vector<double> values_, weights_;  // Of the assignment. They are 0 unless the weight of a rank can matter.
  double bestWorth_ = 0;
  std::vector<Assignment> assignments_;  // With each number of ranks filled.
  std::vector<RankMask> openToKind_, openToItem_;

  List order_;
  std::vector<int> kindAt_;
  std::vector<std::vector<int>> choices_;  // For each rank, the kinds still to try, from the back.
  std::vector<double> sums_;               // With each number filled, each limit's sum or, for a window, its excess.
  std::vector<double> worths_;             // Likewise, what those ranks are worth.
  std::vector<double> keys_;
  std::unordered_map<std::string, double> failed_;  // With the greatest worth at which each did.
  std::string state_;
};

}  // namespace curiopt
