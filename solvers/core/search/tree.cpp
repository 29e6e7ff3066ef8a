#include "search/tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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
// Ranks are told apart once this many sets have turned out to be worth less than their bounds.
constexpr int kSetsBeforeRanks = 30;
// The discount's tangent turns at most so often, and only for this share of the first delta.
constexpr int kMostTurns = 8;
constexpr double kLeastTurn = 0.2;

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
  strengthened_ = pinsTried_ = false;
  mostBlindBranches_ = 8;
  sketch_.clear();
  // Without windows, sections decide an order sooner than a search for it.
  const double nodeWork = program.matrix->rankSets.empty() ? 300 : program.hasWindows() ? 4000 : 100;
  placementWork_ = (program.hasWindows() ? kFirstPlacementWork : 0.3 * kFirstPlacementWork) + nodeWork * program.k;
  layout_ = Layout::WholeList;
  formulation_.reset(program, effort);
  begin();
}

void Tree::begin() {
  formulation_.load(*root_);
  rootSolved_ = inPass_ = false;
  rootBound_ = kInfinity;
  delta_ = 0;
  misjudged_ = turns_ = 0;
  undecided_.clear();
}

Layout Tree::dueLayout() const {
  if (misjudged_ > 0 && layout_ == Layout::WholeList && !program_->matrix->rankSets.empty()) return Layout::Sections;
  return misjudged_ >= kSetsBeforeRanks ? Layout::Ranks : layout_;
}

void Tree::refine(Effort effort) {
  const Layout layout = layout_ = dueLayout();
  Sections trial;
  trial.divide(*program_, layout);
  const int size = trial.size();
  effort.spend(300 + 30.0 * program_->k * (1 + count(program_->matrix->rankSets)));
  const bool nearlyRanks = layout == Layout::Sections && 2 * size > program_->k && program_->hasWindows();
  if (size == formulation_.sections().size() || nearlyRanks || 1.0 * size * program_->n() > kMostCells ||
      3 * size > Relaxation::kMostRows)
    return;
  // Only the cells of lists that could beat the incumbent are kept.
  std::vector<double> room(root_->binaries(), kInfinity);
  for (int variable = 0; variable < count(room) && incumbent_->found(); ++variable) {
    room[variable] = rootBound_ + std::min(root_->margin(variable), 0.0) - incumbent_->objective() +
                     (incumbent_->cutoff() - incumbent_->objective());
  }
  formulation_.refine(layout, room, effort);
  if (strengthened_) formulation_.strengthen(effort);
  begin();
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
    } else if (state == State::CutOff && cutoff > -kInfinity) {  // Below that, its arithmetic has overflowed.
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
  while (!rootSolved_) {
    const auto [bound, state] = relax(*root_, formulation_.all(), -kInfinity, effort);
    rootBound_ = bound;
    incumbent_->lowerBound(attainable(bound));
    if (state == State::Paused) return false;
    rootSolved_ = true;
    if (state != State::Solved) break;
    double magnitude = 0;
    for (const Part& part : formulation_.parts()) magnitude += std::abs(root_->cost(part.variable)) * part.x;
    firstDelta_ = kFirstDelta * magnitude / program_->k;
    delta_ = std::max({delta_, firstDelta_, root_->gainFromFractions()});
    if (program_->discount.empty() || turns_ >= kMostTurns) break;
    // Ever shorter moves keep the tangent from swinging between two solutions.
    rootSolved_ = !formulation_.turnTangent(*root_, 2.0 / (2 + turns_++), kLeastTurn * firstDelta_, effort);
  }
  return true;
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
  blindBranches_ = 0;
  inPass_ = true;
}

void Tree::endPass() {
  incumbent_->lowerBound(leftOut_);
  delta_ = kGrowth * std::max(delta_, rootBound_ - incumbent_->bound());
  // What was left out above the threshold lacked the effort, which the next pass must have.
  if (leftOut_ > threshold()) {
    placementWork_ *= 4;
    mostBlindBranches_ *= 4;
  }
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

void Tree::offerCells(bool fixedOnly, bool decisive, Effort effort) {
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
  // The items of a section are in their best order, unless a rule or a weight tells its ranks apart.
  if (!incumbent_->offer(list_, effort).complete || !decisive || isExact() ||
      (!ordered_ && program_->discount.empty()))
    return;
  if (!placement_.offerBest(*program_, list_, *incumbent_, effort.atMost(placementWork_))) leaveOut(nodeBound_);
  leaveOut(std::min(nodeBound_, incumbent_->cutoff()));
}

bool Tree::isExact() const { return !program_->discount.empty() && formulation_.layout() == Layout::Ranks; }

// A set counts for more if the sets between its bound and the incumbent must be many.
void Tree::misjudge(bool decided) {
  if (nodeBound_ <= threshold()) return;
  const bool far =
      incumbent_->found() && !program_->discount.empty() && nodeBound_ - incumbent_->objective() > 2 * firstDelta_;
  misjudged_ += far ? kSetsBeforeRanks : decided ? 1 : kSetsBeforeRanks / 3;
}

void Tree::tryPins(Effort effort) {
  List pinned;
  const auto needed = [&](Item item) {
    return std::ranges::any_of(program_->memberships(item),
                               [&](Membership own) { return program_->needsItem(own.row); });
  };
  std::ranges::copy_if(list_, std::back_inserter(pinned), needed);
  if (pinned.empty()) return;
  std::ranges::sort(pinned);
  const Program relaxed = program_->withoutObjective().restrictedTo(pinned, program_->k - count(pinned));
  effort.spend(200.0 * program_->rowCount());
  Incumbent any;
  any.reset(relaxed, true);
  List all(program_->k);
  std::iota(all.begin(), all.end(), Item{0});
  if (placement_.offerBest(relaxed, all, any, effort.atMost(placementWork_)) && !any.found())
    incumbent_->lowerBound(-kInfinity);
  std::ranges::copy_if(list_, std::back_inserter(pinned), [&](Item item) { return !needed(item); });
  for (const Item place : any.list()) sketch_.push_back(pinned[place]);
}

std::optional<Branch> Tree::offerSolution(double gap, Effort effort) {
  if (!isExact()) {
    // A solution that is whole in its sections too may need no search for an order.
    if (formulation_.sections().size() > 1 && count(formulation_.parts()) == program_->k)
      offerCells(false, false, effort);
    if (nodeBound_ <= threshold()) return std::nullopt;
    list_.clear();
    for (const auto [item, amount] : formulation_.amounts()) {
      if (amount > 0.5) list_.push_back(item);
    }
    if (!ordered_) {
      if (!program_->discount.empty()) program_->sort(list_);
      incumbent_->offer(list_, effort);
      if (!program_->discount.empty()) misjudge(true);
      return std::nullopt;
    }
    if (list_ != undecided_) {
      const bool decided = placement_.offerBest(*program_, list_, *incumbent_, effort.atMost(placementWork_));
      leaveOut(std::min(nodeBound_, incumbent_->cutoff()));
      misjudge(decided);
      if (!incumbent_->found() && !std::exchange(pinsTried_, true)) tryPins(effort);
      if (decided) return std::nullopt;
      undecided_ = list_;
    }
  }
  if (const std::optional branch = branching_.onSections(formulation_, columns_, *core_, gap, effort)) return branch;
  offerCells(false, true, effort);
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
      if (!branch && (incumbent_->settled() || effort.over() || dueLayout() != layout_)) return Step::Paused;
      // The solution is whole, and has had its due. What is left of the node is all its other lists.
      if (!branch && core_->rows() < 300 && formulation_.exclude(columns_, *core_, isExact())) continue;
    }
    // Branching without a solution to go by is slow, and a better incumbent may yet make it needless.
    if (!branch && blindBranches_++ >= mostBlindBranches_) break;
    if (!branch) branch = Branching::onAnyCell(*core_);
    if (branch) return descend(*branch, effort);
    offerCells(true, true, effort);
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
    if (step == Step::Closed && !backtrack(effort)) endPass();
    if (dueLayout() != layout_ && !incumbent_->settled()) refine(effort);
    if (effort.over()) return;
  }
}

}  // namespace curiopt
