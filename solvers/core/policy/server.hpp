// One user's list, and what gives way where the program as asked for has none.
//
// Most programs are solved at the first attempt. For the others these are decided in turn, each by exact solves
// that count against the same limits:
//
// 1. The length: the longest at which a list keeps the hard rules, if a shorter one is allowed.
// 2. Each priority's least violation, from the highest, which becomes its allowance.
// 3. The budget, which is raised to the least that fits, or dropped.
//
// Each step hands its list to the next, so a list that has been found is never lost. If there is none, a minimal
// set of rules in conflict is named.
#pragma once

#include <optional>
#include <vector>

#include "policy/requests.hpp"
#include "solver.hpp"

namespace curiopt {

// A solution, and what was decided on the way to it.
struct Outcome {
  Solution solution;
  Cost cost;
  int length = 0;
  double budget = kInfinity;
  std::vector<double> allowances;
  bool relaxed = false, shortened = false;
  bool unproved = false;    // A longer list, or a smaller violation, may exist.
  bool overBudget = false;  // The rules allow a list, but the budget does not.
  bool ranOut = false;      // The limits left it open whether the program as asked for has a list.
  std::vector<int> conflict;
  double least = kNaN;  // The least novelty of any list, if that was needed.
  // Of the list: its novelty, each item's value, and each rule's violation and then each term's part.
  double used = kNaN;
  std::vector<double> values, amounts;
};

struct Examination {
  double least;
  bool binding;  // There is a better list without the budget.
};

class Server {
 public:
  // With no method it only decides the program, and the list is any that keeps it.
  Outcome serve(std::optional<Method> method, Effort effort);
  // The outcome in which nothing has given way, and nothing is known.
  Outcome asked();
  // The program as it was decided.
  Program program(const Outcome& outcome);
  // The outcome with a list and a bound from elsewhere. `asItIs` keeps its items, and the weight of each one's rank.
  Outcome adopt(Outcome outcome, std::optional<List> items, double bound, bool asItIs, Effort effort);
  Examination examine(const Outcome& outcome, Effort effort);

  Writer& writer() { return writer_; }
  Solver& solver() { return solver_; }

 private:
  Solution anyList(const Program& program, Effort effort, std::span<const Item> start = {});
  Solution lightest(const Program& program, Effort effort, std::span<const Item> start = {});
  // Revises the program until it has a list, which it returns; or says why it cannot.
  Solution revise(Program& program, const Solution& first, Outcome& outcome, Effort effort);
  Solution giveWay(Program& program, bool knownInfeasible, Outcome& outcome, Effort effort);
  Solution shorten(Program& program, Outcome& outcome, Effort effort);
  Solution fitBudget(Program& program, const Solution& least, bool knownOver, Outcome& outcome, Effort effort);
  void nameConflict(Program program, Outcome& outcome, Effort effort);
  void finish(const Program& program, Outcome& outcome, bool improving, Effort effort);

  Writer writer_;
  Solver solver_;
};

}  // namespace curiopt
