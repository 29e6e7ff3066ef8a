#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "heuristics/fill.hpp"
#include "heuristics/tabu.hpp"

namespace curiopt {
namespace {

// A solve is not stopped before it has done this much, so that a spent limit still lets a small one finish.
constexpr double kLeastWork = 1e5;
constexpr double kFirstTurn = 4e5, kFirstKnapsackWork = 3e4;
// A search is long once it has done this much.
constexpr double kLongWork = 3e6;
// The heuristics' tabu search ends after this many moves without a gain.
constexpr int kHeuristicPatience = 6;
// The tree is unlikely to close a wider gap, so the tabu search gets most of the effort.
constexpr double kWideGap = 0.015;
constexpr double kOrderingWork = 4e6;

// What a heuristic may do whatever the limits: a few passes over the program.
double heuristicWork(const Program& program) {
  return kLeastWork + 100.0 * program.n() + 20.0 * count(program.matrix->entries);
}

Effort forHeuristic(const Program& program, Effort effort) { return effort.atLeast(heuristicWork(program)); }

// Whether each row but the budget bans all its items, or pins them all.
bool onlyFixes(const Program& program) {
  for (RowId id{1}; id < program.rowCount(); ++id) {
    const double limit = program.rows[id].limit;
    if (limit != 0 && limit != -count(program.entries(id))) return false;
  }
  return true;
}

}  // namespace

Solver& Solver::helper() {
  if (!helper_) helper_ = std::make_unique<Solver>();
  return *helper_;
}

// No list is worth more than the best items at the best ranks, since penalties only take away.
void Solver::boundByBestItems() {
  const Program& program = *program_;
  const auto best = [&](std::vector<double> values, bool weighted) {
    const auto end = values.begin() + program.k;
    std::nth_element(values.begin(), end - 1, values.end(), std::greater{});
    std::sort(values.begin(), end, std::greater{});
    const std::vector<Rank> ranks = program.ranksByWeight();
    double sum = 0, magnitude = 0;
    for (int place = 0; place < program.k; ++place) {
      const double term = weighted ? program.discount[ranks[place]] * values[place] : values[place];
      sum += term;
      magnitude += std::abs(term);
    }
    return sum + (program.k + 4) * kEpsilon * magnitude;
  };
  const bool weighted = !program.discount.empty();
  std::vector<double> flat = program.undiscounted;
  flat.resize(program.n());
  for (Item item{0}; item < program.n(); ++item) {
    // The cost of pairs is a square less the vectors' own.
    if (program.vectors) flat[item] += program.vectors->square(item) * (1 + 1e-12);
    if (!weighted) flat[item] += program.values[item];
  }
  incumbent_.lowerBound(best(std::move(flat), false) + (weighted ? best(program.values, true) : 0.0));
}

List Solver::offerFill(const FillOptions& options, Effort effort) {
  List list = fill(*program_, options, effort);
  if (count(list) == program_->k) {
    if (!program_->discount.empty() && !program_->hasOrder()) program_->sort(list);
    incumbent_.offer(list, effort);
  }
  return list;
}

void Solver::repair(const List& list, std::span<const double> promise, Effort effort) {
  if (incumbent_.settled() || isOverdue(effort)) return;
  Tabu tabu(*program_, list, promise, effort);
  // Exactly this much, so that the exact method can be sure of the heuristics' lists.
  tabu.search(incumbent_, effort.unlimited().atMost(heuristicWork(*program_)), kHeuristicPatience);
}

void Solver::greedy(Effort effort) {
  const Program& program = *program_;
  effort = forHeuristic(program, effort);
  List list = offerFill({.sharing = true}, effort);
  if (count(list) < program.k && program.rows[kBudgetRow].limit < kInfinity) {
    // If anything fits a budget alone, the lightest items do.
    std::vector<double> lightness(program.n());
    for (Item item{0}; item < program.n(); ++item) lightness[item] = -program.weight(item);
    if (List lightest = offerFill({.preference = lightness}, effort); count(lightest) > count(list)) list = lightest;
  }
  repair(list, program.values, effort);
}

void Solver::lagrangian(Tree& tree, Effort effort) {
  effort = forHeuristic(*program_, effort);
  tree.reset(*program_, incumbent_, effort);
  tree.solveRoot(forHeuristic(*program_, effort.share(0.5)));
  if (incumbent_.settled()) return;
  const std::vector<double> promise = tree.promise();
  const List list = offerFill({.preference = promise}, effort);
  repair(list, promise, effort);
}

double Solver::consult(const Program& simpler, const Task& task, Effort effort) {
  const Solution solution = helper().solve(simpler, task, effort.share(0.25).atMost(4 * heuristicWork(simpler)));
  if (solution.found()) incumbent_.offer(solution.list, effort);
  return solution.bound;
}

void Solver::turnOfTree(Effort effort) {
  if (!tree_.solveRoot(effort)) return;
  if (std::isnan(multiplier_)) {
    multiplier_ = std::max(tree_.root().price(kBudgetRow), 0.0);
    withKnapsack_ = !incumbent_.settled() && Knapsack::applies(*program_);
    if (withKnapsack_) knapsack_.reset(*program_, tree_, incumbent_, effort);
    withKnapsack_ = withKnapsack_ && knapsack_.search(effort.atMost(kFirstKnapsackWork + 20.0 * program_->n()));
  } else if (withKnapsack_) {
    // Where the tree has not lowered the bound, it is unlikely to.
    withKnapsack_ = knapsack_.search(
        effort.share(tree_.rootBound() - incumbent_.bound() > 1e-7 * std::abs(incumbent_.bound()) ? 0.3 : 0.9));
  }
  tree_.search(effort);
}

void Solver::exact(const Task& task, Effort effort) {
  const Program& program = *program_;
  if (isMatroid(program)) {
    offerFill({}, effort.unlimited());
    incumbent_.lowerBound(incumbent_.objective());
    multiplier_ = 0;
    return;
  }
  if (task.anyList || !program.merit.empty()) {
    boundByBestItems();
    if (!incumbent_.settled()) offerFill({}, forHeuristic(program, effort));
  }
  if (incumbent_.settled()) return;

  const auto binds = [&](const Row& row) { return program.isHard(row) && !program.isOff(row); };
  if (program.vectors && !incumbent_.found() && std::ranges::any_of(program.rows, binds)) {
    // Whether there is a list is a linear question, and far quicker to settle as one.
    Program linear = program;
    linear.vectors.reset();
    if (consult(linear, {.anyList = true}, effort) == -kInfinity) return incumbent_.lowerBound(-kInfinity);
  }
  const Effort withoutList = effort.share(task.shareWithoutList);
  const double begun = effort.work();
  // The heuristics' work is kept back for them.
  double reserved = 2 * heuristicWork(program), turn = kFirstTurn + 100.0 * program.n();
  const auto allowed = [&] { return incumbent_.found() ? effort : withoutList; };
  const auto nextTurn = [&](double work) {
    return allowed().atMost(std::min(work, std::max(allowed().left() - reserved, kLeastWork)));
  };
  tree_.reset(program, incumbent_, effort);
  turnOfTree(nextTurn(turn));
  if (incumbent_.settled()) return;

  // Where few items share a tag, the best list has no such pair, which the quadratic bound is slow to see.
  if (program.vectors && program.vectors->width == 0)
    incumbent_.lowerBound(consult(program.withPairsAsPenalties(), {}, effort));
  boundByBestItems();
  const List filled = offerFill({}, forHeuristic(program, effort));
  tree_.strengthen(effort);
  std::optional<Tabu> tabu;
  for (double tabuShare = incumbent_.gap() > kWideGap ? 0.5 : 0.1; !incumbent_.settled(); turn *= 2) {
    const bool isLong = effort.work() - begun > kLongWork;
    if (reserved > 0 && (isLong || effort.left() < reserved + kLeastWork || allowed().over())) {
      reserved = 0;
      if (!isOverdue(effort)) greedy(effort);
      if (!isOverdue(effort)) lagrangian(helper().tree_, effort);
    }
    if (allowed().over() || (isLong && incumbent_.gap() < task.goodGap)) return;
    const double before = incumbent_.objective();
    if (!tabu || (incumbent_.found() && tabu->best() < before - 0.02 * std::abs(before))) {
      const List& start = incumbent_.found() ? incumbent_.list() : tree_.sketch().empty() ? filled : tree_.sketch();
      tabu.emplace(program, start, tree_.promise(), effort);
    }
    tabu->search(incumbent_, nextTurn(withKnapsack_ ? kLeastWork : tabuShare * turn),
                 std::numeric_limits<int>::max());
    // Its share follows its success, and the gap that is left for it to close.
    const bool farOff = tree_.isBranching() && incumbent_.gap() > kWideGap;
    const bool useful = incumbent_.objective() > before || !incumbent_.found() || farOff;
    tabuShare = useful ? std::min(2 * tabuShare, farOff ? 3.0 : 1.0) : std::max(0.5 * tabuShare, 0.05);
    if (!incumbent_.settled()) turnOfTree(nextTurn(turn));
  }
}

Solution Solver::solve(const Program& program, const Task& task, Effort effort) {
  program_ = &program;
  multiplier_ = kNaN;
  withKnapsack_ = false;
  effort = effort.atLeast(kLeastWork);
  incumbent_.reset(program, task.anyList);
  if (!task.start.empty() || program.k == 0) incumbent_.offer(task.start, effort);
  if (program.k == 0 || program.k > program.n()) {
    incumbent_.lowerBound(-kInfinity);
  } else if (task.method == Method::Exact) {
    exact(task, effort);
  } else if (task.method == Method::Greedy) {
    boundByBestItems();
    greedy(effort);
    if (!incumbent_.found()) lagrangian(tree_, effort);
  } else {
    lagrangian(tree_, effort);
    multiplier_ = std::max(tree_.root().price(kBudgetRow), 0.0);
    if (!incumbent_.found() && !incumbent_.settled()) greedy(effort);
  }
  // Beside pins and bans, the tree decides a budget at once, where a heuristic's tolerances could not.
  if (task.method != Method::Exact && !incumbent_.found() && !incumbent_.settled() && onlyFixes(program)) {
    tree_.search(effort.unlimited().atMost(heuristicWork(program)));
  }
  const std::optional list = incumbent_.found() ? std::optional(incumbent_.list()) : std::nullopt;
  Solution solution = conclude(program, recheck(), list, incumbent_.bound());
  solution.multiplier = multiplier_;
  return solution;
}

void Solver::putInOrder(const Program& program, Solution& solution, Effort effort) {
  if (!solution.found()) return;
  if (!program.hasOrder()) {
    program.sort(solution.list);
    if (program.discount.empty()) return;
  } else {
    placement_.takeFirst(program, solution.list, recheck(), effort.atLeast(3 * kLeastWork).atMost(kOrderingWork));
  }
  const double multiplier = solution.multiplier;
  solution = conclude(program, recheck(), std::move(solution.list), solution.bound);
  solution.multiplier = multiplier;
}

Solution Solver::adopt(const Program& program, List items, double bound, Effort effort) {
  const Assessment& assessment = recheck().assess(program, items);
  const bool isBest = program.discount.empty() && assessment.feasible;
  if (assessment.complete && !isBest && program.hasOrder()) {
    List sorted = items, start;
    std::ranges::sort(sorted);
    for (const Item item : items) start.emplace_back(std::ranges::lower_bound(sorted, item) - sorted.begin());
    // Some order must be found, however long that takes. The best one is worth only so much work.
    const Program own = program.restrictedTo(sorted);
    Solution best = solve(own, {.start = start, .anyList = true}, effort);
    start = best.list;
    if (best.found()) best = solve(own, {.start = start}, effort.atMost(kWorkUnit));
    for (int rank = 0; rank < count(best.list); ++rank) items[rank] = sorted[best.list[rank]];
  }
  Solution solution = conclude(program, recheck(), std::move(items), bound);
  putInOrder(program, solution, effort);
  return solution;
}

}  // namespace curiopt
