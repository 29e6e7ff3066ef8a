#include "policy/server.hpp"

#include <algorithm>
#include <cmath>

#include "heuristics/fill.hpp"
#include "policy/ties.hpp"

namespace curiopt {
namespace {

// A solve that decides what a program is may use this share of what is left of the limits.
constexpr double kShare = 0.5;
// Under a floor on novelty the least novelty is a subset sum, whose last digits would use up the limits.
constexpr double kGoodGap = 1e-4;
// What trying other lengths, or naming a conflict, may take once the limits are spent.
constexpr double kSpareWork = 1e6;

Program withoutBudget(Program program) {
  program.rows[kBudgetRow].limit = kInfinity;
  return program;
}

// Only the rules that cannot give way.
Program hardRules(const Program& program) {
  Program result = withoutBudget(program);
  std::ranges::fill(result.allowances, kInfinity);
  return result;
}

// Only the hard rules that, if no list of one length keeps them, no longer list keeps either.
Program hereditaryRules(const Program& program) {
  Program result = hardRules(program.withoutObjective());
  for (Row& row : result.rows) {
    if (!row.hereditary) row.limit = kInfinity;
  }
  return result;
}

double weightOf(const Program& program, const List& list) {
  double sum = 0, error = 0;
  for (const Item item : list) {
    const double term = program.weight(item), next = sum + term, taken = next - sum;
    error += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
  return sum + error;
}

}  // namespace

Solution Server::anyList(const Program& program, Effort effort, std::span<const Item> start) {
  // The values guide the search, and make it far less degenerate than no objective would.
  Program question = program.withoutObjective();
  question.values = std::exchange(question.merit, {});
  Solution solution = solver_.solve(question, {.start = start, .anyList = true}, effort.share(kShare));
  if (solution.status != Status::Infeasible) solution.bound = kInfinity;
  return solution;
}

Solution Server::lightest(const Program& program, Effort effort, std::span<const Item> start) {
  Program question = withoutBudget(program.withoutObjective());
  question.merit.clear();
  for (Item item{0}; item < program.n(); ++item) question.values[item] = -program.weight(item);
  return solver_.solve(question, {.start = start, .goodGap = kGoodGap}, effort.share(kShare));
}

// A list that keeps the hard rules need not have a shorter one that does, so every length has to be settled.
Solution Server::shorten(Program& program, Outcome& outcome, Effort effort) {
  const int full = program.k;
  const double writing = 10.0 * (program.n() + count(program.matrix->entries));
  const Effort ample = effort.atLeast(kSpareWork + 10 * writing);
  const int greedy = std::min(count(fill(hereditaryRules(program), {.lookingAhead = false}, ample)), full - 1);
  Solution best{.status = Status::Infeasible, .bound = -kInfinity};
  const auto attempt = [&](Program& trial, int length) {
    effort.spend(writing);
    Solution solution = anyList(hardRules(trial = writer_.program(length)), effort);
    outcome.unproved |= solution.status == Status::Unknown;
    if (!solution.found()) return false;
    best = std::move(solution);
    program = trial;
    return true;
  };
  Program trial;
  int length = greedy;
  while (length > 0 && (length == greedy || !ample.over()) && !attempt(trial, length)) --length;
  outcome.unproved |= length > 0 && !best.found();
  for (length = greedy + 1; length < full; ++length) {
    if (effort.over() && (best.found() || ample.over())) {
      outcome.unproved = true;
      break;
    }
    if (!attempt(trial, length) && anyList(hereditaryRules(trial), effort).status == Status::Infeasible) break;
  }
  outcome.shortened = best.found();
  return best.found() || !outcome.unproved ? best : Solution{};
}

Solution Server::giveWay(Program& program, bool knownInfeasible, Outcome& outcome, Effort effort) {
  const bool soft = std::ranges::any_of(program.rows, [](const Row& row) { return row.level >= 0; });
  Solution solution{.status = Status::Infeasible, .bound = -kInfinity};
  if (soft || !knownInfeasible) solution = anyList(hardRules(program), effort);
  if (!solution.found() && writer_.requests().shorten) {
    outcome.unproved = solution.status == Status::Unknown;
    solution = shorten(program, outcome, effort);
  }
  if (!solution.found()) return solution;
  std::ranges::fill(program.allowances, kInfinity);
  for (int level = 0; level < count(program.allowances); ++level) {
    // The objective is minus the level's violation.
    Program question = withoutBudget(program.withoutObjective());
    for (Row& row : question.rows) {
      if (row.level == level) row.penalty = row.unit;
    }
    const List start = std::move(solution.list);
    solution = solver_.solve(question, {.start = start}, effort.share(kShare));
    outcome.unproved |= solution.status != Status::Optimal;
    program.allowances[level] = 0.0 - solution.objective;
  }
  return solution;
}

Solution Server::fitBudget(Program& program, const Solution& least, bool knownOver, Outcome& outcome, Effort effort) {
  const Requests& requests = writer_.requests();
  double& budget = program.rows[kBudgetRow].limit;
  outcome.least = 0.0 - least.objective;
  knownOver |= -least.bound > budget + kOptimalGap * std::abs(outcome.least);
  if (!knownOver) {
    Solution fitting = anyList(program, effort, least.list);
    if (fitting.found()) return fitting;
    knownOver = fitting.status == Status::Infeasible;
  }
  if (requests.onInfeasible == OnInfeasible::Skip) {
    outcome.overBudget = knownOver;
    return knownOver ? Solution{.status = Status::Infeasible, .bound = -kInfinity} : Solution{};
  }
  outcome.relaxed = true;
  budget = requests.onInfeasible == OnInfeasible::Relax ? outcome.least + requests.slack * program.k : kInfinity;
  return least;
}

Solution Server::revise(Program& program, const Solution& first, Outcome& outcome, Effort effort) {
  const bool budgeted = program.rows[kBudgetRow].limit < kInfinity, proved = first.status == Status::Infeasible;
  const bool flexible = writer_.requests().shorten || !program.allowances.empty();
  Solution solution = first;
  // Where the first attempt ran out, it is the rules that are hard to keep, and they will be asked about anyway.
  if (budgeted && (proved || !flexible)) solution = lightest(program, effort);
  if (solution.found()) return fitBudget(program, solution, proved, outcome, effort);
  if (!flexible) return budgeted || proved ? solution : anyList(program, effort);
  solution = giveWay(program, solution.status == Status::Infeasible, outcome, effort);
  if (!solution.found() || !budgeted || solver_.recheck().assess(program, solution.list).feasible) return solution;
  return fitBudget(program, lightest(program, effort, solution.list), false, outcome, effort);
}

// The deletion filter (Chinneck and Dravnieks, 1991): drop each rule in turn, and put it back if a list appears. A
// rule stays unless the others are proved to conflict without it, so at a limit the set is still a conflict.
void Server::nameConflict(Program program, Outcome& outcome, Effort effort) {
  if (!outcome.overBudget) program = hardRules(program);
  const Effort ample = effort.atLeast(kSpareWork);
  for (int source = 0; source < writer_.requests().rules; ++source) {
    Program trial = program;
    bool any = false;
    for (Row& row : trial.rows) {
      if (row.source != source || trial.isOff(row)) continue;
      row.limit = kInfinity;
      any = true;
    }
    if (!any) continue;
    if (!ample.over() && anyList(trial, effort).status == Status::Infeasible) {
      program = std::move(trial);
    } else {
      outcome.conflict.push_back(source);
    }
  }
}

void Server::finish(const Program& program, Outcome& outcome, bool improving, Effort effort) {
  Solution& solution = outcome.solution;
  outcome.values.clear();
  outcome.amounts.clear();
  outcome.used = kNaN;
  if (!solution.found()) return;
  if (improving) preferEarlier(program, solution.list, solver_.recheck());
  if (improving || program.discount.empty()) solver_.putInOrder(program, solution, effort);
  // A longer list, or a smaller violation, would count before any gain in the objective.
  if (outcome.unproved) solution.status = Status::Feasible;
  const Assessment& assessment = solver_.recheck().assess(program, solution.list);
  if (!assessment.feasible) throw InvalidList("the finished list breaks a constraint of its program");
  outcome.used = weightOf(program, solution.list);
  outcome.values.reserve(program.k);
  for (const Item item : solution.list) outcome.values.push_back(program.values[item]);
  const Requests& requests = writer_.requests();
  if (requests.terms == 0 && assessment.excesses.empty()) return;
  outcome.amounts.resize(std::size_t{1} * requests.rules + requests.terms);
  const auto add = [&](int source, double amount) { outcome.amounts.at(source) += amount; };
  for (const Excess& excess : assessment.excesses) {
    const Row& row = program.rows[excess.row];
    add(row.source, row.level >= 0 ? excess.amount : -row.costOf(excess.amount));
  }
  const Recipe& recipe = writer_.recipe(program.k);
  for (const auto& [values, source, perItem] : recipe.additions) {
    for (Rank rank{0}; rank < program.k; ++rank) {
      add(source, writer_.own(values)[solution.list[rank]] *
                      (perItem && !program.discount.empty() ? program.discount[rank] : 1));
    }
  }
  for (const Embedding& embedding : recipe.embeddings) {
    const auto vectors = count(recipe.embeddings) == 1 ? program.vectors : writer_.vectors({&embedding, 1});
    add(embedding.source, -vectors->pairCost(solution.list));
  }
}

Outcome Server::serve(std::optional<Method> method, Effort effort) {
  Outcome outcome;
  Program program = writer_.program(writer_.fullLength());
  Solution& solution = outcome.solution = {.status = Status::Infeasible, .bound = -kInfinity};
  if (program.k > 0 || writer_.requests().k == 0) {
    // The exact method goes for the best list at once. Any other is given a program that is known to have one.
    const bool atOnce = method == Method::Exact;
    solution = atOnce ? solver_.solve(program, {.shareWithoutList = kShare}, effort) : anyList(program, effort);
    const bool revised = !solution.found();
    outcome.ranOut = solution.status == Status::Unknown;
    if (revised) solution = revise(program, solution, outcome, effort);
    if (solution.status == Status::Infeasible) nameConflict(program, outcome, effort);
    if (solution.found() && (revised || !atOnce)) {
      const List start = std::move(solution.list);
      // A heuristic is to show its own list, and falls back on the one in hand.
      solution =
          method ? solver_.solve(program, {*method, atOnce ? start : std::span<const Item>{}}, effort) : Solution{};
      if (!solution.found()) solution = conclude(program, solver_.recheck(), start, solution.bound);
    }
  }
  outcome.length = program.k;
  outcome.budget = program.rows[kBudgetRow].limit;
  outcome.allowances = program.allowances;
  finish(program, outcome, true, effort);
  return outcome;
}

Outcome Server::asked() {
  const Program own = writer_.program(writer_.fullLength());
  return {.length = own.k, .budget = own.rows[kBudgetRow].limit, .allowances = own.allowances};
}

Program Server::program(const Outcome& outcome) {
  Program program = writer_.program(outcome.length);
  require(outcome.allowances.size() == program.allowances.size() && outcome.budget > -kInfinity &&
              std::ranges::all_of(outcome.allowances, [](double allowance) { return allowance >= 0; }),
          "the outcome is not of these requests");
  program.allowances = outcome.allowances;
  program.rows[kBudgetRow].limit = outcome.budget;
  return program;
}

Outcome Server::adopt(Outcome outcome, std::optional<List> items, double bound, bool asItIs, Effort effort) {
  const Program own = program(outcome);
  const double multiplier = outcome.solution.multiplier;
  outcome.solution = items && !asItIs ? solver_.adopt(own, std::move(*items), bound, effort.unlimited())
                                      : conclude(own, solver_.recheck(), std::move(items), bound);
  outcome.solution.multiplier = multiplier;
  finish(own, outcome, !asItIs, effort.unlimited());
  return outcome;
}

Examination Server::examine(const Outcome& outcome, Effort effort) {
  const Solution& solution = outcome.solution;
  if (!solution.found()) return {outcome.least, false};
  const Program own = program(outcome);
  Examination result{outcome.least, false};
  if (std::isnan(result.least)) result.least = 0.0 - lightest(own, effort, solution.list).objective;
  if (outcome.budget < kInfinity) {
    const Solution free = solver_.solve(withoutBudget(own), {.start = solution.list}, effort.share(kShare));
    result.binding = free.objective > solution.objective + kOptimalGap * std::abs(solution.objective) &&
                     weightOf(own, free.list) > outcome.budget;
  }
  return result;
}

}  // namespace curiopt
