#include "search/tree.hpp"

#include <algorithm>
#include <cmath>

namespace curiopt {
namespace {

using State = Relaxation::State;

// The first delta, as a share of the mean cost of the root's items, and its growth from pass to pass.
constexpr double kFirstDelta = 0.015, kGrowth = 2;
// A node that finds no room is left out, and its bound stays in the gap.
constexpr std::size_t kMostSavedBytes = 128 << 20;
constexpr double kMostCells = 2e6;
// Most passes end within this many nodes, in less time than dominance would save.
constexpr int kNodesBeforeDominance = 32;
constexpr double kFirstPlacementWork = 3e4;
// Ranks are told apart for the sake of windows once this many sets have had no order.
constexpr int kSetsBeforeRanks = 30;

}  // namespace

void Tree::reset(const Program& program, Incumbent& incumbent, Effort effort) {
  program_ = &program;
  incumbent_ = &incumbent;
  root_ = &linearRoot_;
  core_ = &linearCore_;
  if (program.vectors) {
    quadraticRoot_.use(*program.vectors, program.k);
    root_ = &quadraticRoot_;
    core_ = &quadraticCore_;
  }
  ordered_ = program.hasOrder();
  strengthened_ = false;
  placementWork_ = kFirstPlacementWork + 300.0 * program.k;
  Layout layout = Layout::WholeList;
  if (!program.discount.empty() && fits(Layout::Ranks)) {
    const bool windows =
        std::ranges::any_of(program.rows, [&](const Row& row) { return row.window > 0 && !program.isOff(row); });
    layout = windows ? Layout::Ranks : Layout::Sections;
  }
  formulate(layout, effort);
}

bool Tree::fits(Layout layout) const {
  const double sections =
      layout == Layout::Ranks ? program_->k : std::min(program_->k, 2 * count(program_->matrix->rankSets));
  return sections * program_->n() <= kMostCells && 3 * sections <= Relaxation::kMostRows;
}

std::optional<Layout> Tree::finerLayout() const {
  if (setsWithoutOrder_ == 0 || !program_->discount.empty()) return std::nullopt;
  const auto any = [&](auto holds) {
    return std::ranges::any_of(program_->rows, [&](const Row& row) { return holds(row) && !program_->isOff(row); });
  };
  if (layout_ == Layout::WholeList && any([](const Row& row) { return row.ranks >= 0; })) {
    Sections trial;
    trial.divide(*program_, Layout::Sections);
    if (1.0 * trial.size() * program_->n() <= kMostCells && 3 * trial.size() <= Relaxation::kMostRows)
      return Layout::Sections;
  }
  const bool windows = any([](const Row& row) { return row.window > 0; });
  if (layout_ != Layout::Ranks && windows && setsWithoutOrder_ >= kSetsBeforeRanks && fits(Layout::Ranks))
    return Layout::Ranks;
  return std::nullopt;
}

void Tree::formulate(Layout layout, Effort effort) {
  layout_ = layout;
  formulation_.reset(*program_, layout, effort);
  if (strengthened_) formulation_.strengthen(effort);
  formulation_.load(*root_);
  rootSolved_ = inPass_ = false;
  rootBound_ = kInfinity;
  delta_ = 0;
  setsWithoutOrder_ = 0;
  undecided_.clear();
}

void Tree::strengthen(Effort effort) {
  strengthened_ = true;
  if (!formulation_.strengthen(effort)) return;
  // A row that is written already would keep its old limit.
  if (formulation_.rounded()) formulation_.load(*root_);
  rootSolved_ = inPass_ = false;
}

Tree::Bounded Tree::relax(Relaxation& relaxation, const Columns& columns, double threshold, Effort effort) {
  double cutoff = formulation_.whole() ? std::floor(threshold) + 1 - 1e-6 : threshold;
  for (bool restarted = false;;) {
    const State state = relaxation.solve(cutoff, effort);
    if (state == State::Solved) {
      if (!formulation_.separate(columns, relaxation, effort)) return {relaxation.bound(effort), State::Solved};
      if (effort.over()) return {relaxation.bound(effort), State::Paused};
    } else if (state == State::CutOff) {
      const double bound = relaxation.bound(effort);
      if (attainable(bound) <= threshold) return {bound, State::CutOff};
      cutoff = -kInfinity;
    } else if (state == State::Infeasible && relaxation.provesInfeasible(effort)) {
      return {-kInfinity, State::CutOff};
    } else if (state == State::Paused || std::exchange(restarted, true)) {
      return {relaxation.bound(effort), state == State::Paused ? state : State::Failed};
    } else {
      relaxation.start();
    }
  }
}

bool Tree::solveRoot(Effort effort) {
  if (rootSolved_) return true;
  const auto [bound, state] = relax(*root_, formulation_.all(), -kInfinity, effort);
  rootBound_ = bound;
  incumbent_->lowerBound(attainable(bound));
  rootSolved_ = state != State::Paused;
  if (state == State::Solved) {
    double magnitude = 0;
    for (const Part& part : formulation_.parts()) magnitude += std::abs(root_->cost(part.variable)) * part.x;
    delta_ = std::max({delta_, kFirstDelta * magnitude / program_->k, root_->gainFromFractions()});
  }
  return rootSolved_;
}

std::vector<double> Tree::promise() const {
  std::vector<double> promise(program_->n(), -kInfinity), amounts(program_->n());
  double greatest = 0;
  for (int variable = 0; variable < root_->binaries(); ++variable) {
    const Item item = formulation_.all().cells[variable].item;
    promise[item] = std::max(promise[item], root_->margin(variable));
    amounts[item] += root_->x(variable);
    greatest = std::max(greatest, std::abs(root_->margin(variable)));
  }
  for (Item item{0}; item < program_->n(); ++item) {
    if (amounts[item] > 1e-9) promise[item] = std::max(promise[item], 0.0) + amounts[item] * (greatest + 1e-300);
  }
  return promise;
}

void Tree::beginPass(Effort effort) {
  // A pass must reach below the last bound to lower it. One that nearly reaches the incumbent goes all the way.
  threshold_ = std::min(rootBound_ - delta_, std::nextafter(incumbent_->bound(), -kInfinity));
  if (!(rootBound_ - kGrowth * delta_ >= incumbent_->cutoff()) || rootBound_ == kInfinity)
    threshold_ = incumbent_->cutoff();
  leftOut_ = -kInfinity;
  const std::vector<Cell>& cells = formulation_.all().cells;
  kept_.clear();
  taken_.clear();
  columns_.cells.clear();
  columns_.taken.clear();
  for (int variable = 0; variable < count(cells); ++variable) {
    const double flipped = attainable(rootBound_ - std::abs(root_->margin(variable)));
    // Of an item with several cells, none is taken, so that a row can still limit their sum.
    const bool alone = formulation_.sections().size() == 1 || root_->margin(variable) < 0;
    if (flipped > threshold_ || !root_->restsAtFavoured(variable) || !alone) {
      kept_.push_back(variable);
      columns_.cells.push_back(cells[variable]);
      continue;
    }
    leaveOut(flipped);
    if (root_->margin(variable) > 0) {
      taken_.push_back(variable);
      columns_.taken.push_back(cells[variable]);
    }
  }
  columns_.index(program_->n());
  core_->restrict(*root_, kept_, taken_);
  effort.spend(300 + 4 * count(cells) + root_->rows() * (40 + count(kept_) + root_->rows()));
  waiting_.clear();
  nodeBound_ = incumbent_->bound();
  nodes_ = 0;
  inPass_ = true;
}

void Tree::endPass() {
  incumbent_->lowerBound(leftOut_);
  delta_ = kGrowth * std::max(delta_, rootBound_ - incumbent_->bound());
  // What was left out above the threshold lacked the effort, which the next pass must have.
  if (leftOut_ > threshold()) placementWork_ *= 4;
  undecided_.clear();
  inPass_ = false;
}

void Tree::fixByReducedCost(double bound) {
  const double least = threshold();
  for (int variable = 0; variable < core_->binaries(); ++variable) {
    const double flipped = attainable(bound - std::abs(core_->margin(variable)));
    if (flipped <= least && core_->restsAtFavoured(variable)) {
      core_->hold(variable);
      leaveOut(flipped);
    }
  }
}

void Tree::offerCells(bool fixedOnly, Effort effort) {
  const Sections& sections = formulation_.sections();
  std::vector<Cell> cells = columns_.taken;
  for (int variable = 0; variable < core_->binaries(); ++variable) {
    if ((fixedOnly ? core_->lower(variable) : core_->x(variable)) > 0.5) cells.push_back(columns_.cells[variable]);
  }
  std::ranges::sort(cells, [&](Cell a, Cell b) { return program_->precedes(a.item, b.item); });
  std::vector<int> filled(sections.size());
  list_.assign(program_->k, Item{-1});
  for (const auto [item, section] : cells) {
    if (filled[section] == count(sections.ranks(section))) return;
    list_[sections.ranks(section)[filled[section]++]] = item;
  }
  const bool complete = incumbent_->offer(list_, effort).complete;
  // With a discount the sections state the whole program, unless there were too many.
  if (!complete || (program_->discount.empty() ? !ordered_ : layout_ != Layout::WholeList)) return;
  if (!placement_.offerBest(*program_, list_, *incumbent_, effort.atMost(placementWork_))) leaveOut(nodeBound_);
  if (ordered_) leaveOut(std::min(nodeBound_, incumbent_->cutoff()));
}

std::optional<Branch> Tree::offerSolution(double gap, Effort effort) {
  const bool bySection = formulation_.sections().size() > 1;
  if (!bySection || program_->discount.empty()) {
    list_.clear();
    for (const auto [item, amount] : formulation_.amounts()) {
      if (amount > 0.5) list_.push_back(item);
    }
    if (!ordered_ && program_->discount.empty()) {
      incumbent_->offer(list_, effort);
      return std::nullopt;
    }
    if (list_ != undecided_) {
      const bool decided = placement_.offerBest(*program_, list_, *incumbent_, effort.atMost(placementWork_));
      leaveOut(std::min(nodeBound_, incumbent_->cutoff()));
      setsWithoutOrder_ += nodeBound_ > threshold() ? 1 : 0;
      if (decided) return std::nullopt;
      undecided_ = list_;
    }
  }
  if (const std::optional branch = branching_.onSections(formulation_, columns_, *core_, gap, effort)) return branch;
  offerCells(false, effort);
  return std::nullopt;
}

Tree::Step Tree::expand(Effort effort) {
  for (;;) {
    const auto [bound, state] = relax(*core_, columns_, threshold(), effort);
    nodeBound_ = std::min(nodeBound_, attainable(bound));
    if (nodeBound_ <= threshold()) break;
    if (state == State::Paused) return Step::Paused;
    std::optional<Branch> branch;
    if (state == State::Solved) {
      fixByReducedCost(bound);
      const double gap = threshold() > -kInfinity ? bound - threshold() : std::max(std::abs(bound), 1.0);
      branch = branching_.onItems(formulation_, columns_, *core_, gap, effort);
      if (!branch) branch = offerSolution(gap, effort);
      if (nodeBound_ <= threshold()) break;
      if (!branch && (incumbent_->settled() || effort.over() || finerLayout())) return Step::Paused;
      // The solution is whole, and has had its due. What is left of the node is all its other lists.
      const bool byCell = !program_->discount.empty();
      if (!branch && core_->rows() < 300 && formulation_.exclude(columns_, *core_, byCell)) continue;
    }
    if (!branch) branch = Branching::onAnyCell(*core_);
    if (branch) return descend(*branch, effort);
    offerCells(true, effort);
    return Step::Closed;
  }
  leaveOut(nodeBound_);
  return Step::Closed;
}

Tree::Step Tree::descend(const Branch& branch, Effort effort) {
  if (core_->savedBytes() > kMostSavedBytes) {
    leaveOut(nodeBound_);
    return Step::Closed;
  }
  const std::size_t before = core_->savedBytes();
  core_->save();
  effort.spend(200 + 0.03 * static_cast<double>(core_->savedBytes() - before));
  waiting_.push_back({nodeBound_, branch});
  return enter(branch, branch.aboveFirst, effort) ? Step::Branched : Step::Closed;
}

bool Tree::enter(const Branch& branch, bool above, Effort effort) {
  const int variable = branch.variable;
  core_->setBounds(variable, above ? branch.value + 1 : core_->lower(variable),
                   above ? core_->upper(variable) : branch.value);
  if (++nodes_ < kNodesBeforeDominance || branch.item < 0 || program_->vectors) return true;
  const bool listed = above != branch.inverse;
  if (listed && formulation_.sections().size() > 1) return true;
  effort.spend(4 * core_->binaries());
  const double fixed = listed ? 1 : 0;
  for (int other = 0; other < core_->binaries(); ++other) {
    const Item item = columns_.cells[other].item;
    if (core_->lower(other) == fixed && core_->upper(other) == fixed) continue;
    if (!(listed ? dominates(*program_, item, branch.item) : dominates(*program_, branch.item, item))) continue;
    if (core_->lower(other) == core_->upper(other)) return false;
    core_->setBounds(other, fixed, fixed);
    effort.spend(50);
  }
  return true;
}

bool Tree::backtrack(Effort effort) {
  while (!waiting_.empty()) {
    const Node node = waiting_.back();
    waiting_.pop_back();
    if (node.bound <= threshold()) {
      leaveOut(node.bound);
      core_->discard();
      continue;
    }
    core_->restore();
    nodeBound_ = node.bound;
    if (enter(node.branch, !node.branch.aboveFirst, effort)) return true;
  }
  return false;
}

void Tree::search(Effort effort) {
  // A better incumbent makes for a smaller core.
  if (inPass_ && rootBound_ - incumbent_->cutoff() < 0.5 * (rootBound_ - threshold_)) inPass_ = false;
  while (!incumbent_->settled() && solveRoot(effort) && !incumbent_->settled()) {
    if (!inPass_) beginPass(effort);
    const Step step = expand(effort);
    if (const std::optional layout = finerLayout(); layout && !incumbent_->settled()) {
      formulate(*layout, effort);
    } else if (step == Step::Closed && !backtrack(effort)) {
      endPass();
    }
    if (effort.over()) return;
  }
}

}  // namespace curiopt
