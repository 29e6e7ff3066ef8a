#include "search/knapsack.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace curiopt {
namespace {

constexpr int kStatesBeforeSecondFront = 64;
// With these, a search touches at most 200 MB.
constexpr int kMostStates = 1'000'000, kMostLinks = 8'000'000;

constexpr auto kCostlier = [](const auto& a, const auto& b) {
  return a.loss != b.loss ? a.loss > b.loss : a.item > b.item;
};

double eased(double weight) { return weight - kEasing * std::abs(weight); }

}  // namespace

bool Knapsack::applies(const Program& program) {
  const auto off = [&](const Row& row) { return program.isOff(row); };
  return !program.vectors && program.discount.empty() && !off(program.rows[kBudgetRow]) &&
         std::all_of(program.rows.begin() + 1, program.rows.end(), off);
}

void Knapsack::Front::clear() {
  if (states.empty()) states.resize(1);
  states[0] = {0, 0, 0, 0, -1};
  size = 1;
  lowest = 0;
  starts = {0, 1};
  leastLosses = {0};
  items.clear();
}

void Knapsack::takeBase(const Tree& tree, Effort effort) {
  const Program& program = *program_;
  const Relaxation& root = tree.root();
  // The root's solution has at most two fractional items, and fits with the lighter.
  list_.clear();
  Item lighter{-1};
  for (const auto [item, amount] : tree.formulation().amounts()) {
    if (amount > 1 - 1e-9) {
      list_.push_back(item);
    } else if (lighter < 0 || program.weight(item) < program.weight(lighter)) {
      lighter = item;
    }
  }
  if (count(list_) < program.k) list_.push_back(lighter);
  incumbent_->offer(list_, effort);

  bound_ = tree.rootBound();
  base_.resize(program.n());
  for (auto& changes : changes_) changes.clear();
  needed_ = program.k;
  room_ = tree.formulation().limit(kBudgetRow);
  baseValue_ = 0;
  double heaviest = 0, dearest = 0;
  for (Item item{0}; item < program.n(); ++item) {
    const bool inside = root.x(item) > 0.5;
    double loss = inside ? root.margin(item) : -root.margin(item);
    // Ordered by their rounding errors, the first items would all have like weights.
    if (loss < kTolerance * std::abs(bound_)) loss = 0;
    base_[item] = inside ? 1 : 0;
    if (loss >= gap() && !inside) continue;
    if (loss < gap()) changes_[base_[item]].push_back({loss, item});
    if (inside) {
      --needed_;
      room_ -= eased(program.weight(item));
      baseValue_ += program.worth(item, Rank{0});
    }
    heaviest = std::max(heaviest, std::abs(program.weight(item)));
    dearest = std::max(dearest, std::abs(program.worth(item, Rank{0})));
  }
  for (auto& changes : changes_) std::ranges::make_heap(changes, kCostlier);
  // A list's weight, value and loss are each summed from the base and a change to it: so many terms at most, of
  // which each addition loses at most half an epsilon of their magnitudes.
  const double terms = 3.0 * program.k + 2 * std::abs(needed_) + 4, error = terms * terms * kEpsilon;
  roundingOfWeight_ = error * heaviest + terms * kEpsilon * std::abs(room_);
  room_ += roundingOfWeight_;
  rounding_ = error * (dearest + 3 * std::abs(root.price(kBudgetRow)) * heaviest);
  // States whose values differ only by rounding are merged. That can lose this much for each item decided.
  const double slack = incumbent_->found() ? incumbent_->cutoff() - incumbent_->objective() : 0.0;
  tolerance_ = 0.25 * slack / (count(changes_[0]) + count(changes_[1]) + 1);
  unresolved_ = -kInfinity;
  effort.spend(100 + 3 * program.n() + 10 * (count(changes_[0]) + count(changes_[1])));
}

void Knapsack::offerBestPair(const Front& front, const Front& other, const State& step, Item item, Effort effort) {
  double best = incumbent_->objective() - baseValue_ - step.value;
  const double room = room_ - step.weight;
  const State *own = nullptr, *partner = nullptr;
  for (int surplus = other.lowest; surplus <= other.highest(); ++surplus) {
    const int wanted = needed_ - step.surplus - surplus;
    if (wanted < front.lowest || wanted > front.highest()) continue;
    const State* lightest = other.states.data() + other.starts[surplus - other.lowest];
    const State* end = other.states.data() + other.starts[surplus - other.lowest + 1];
    for (int place = front.starts[wanted - front.lowest]; place < front.starts[wanted - front.lowest + 1]; ++place) {
      const State& state = front.states[place];
      while (end != lightest && state.weight + end[-1].weight > room) --end;
      if (end == lightest) break;
      if (state.value + end[-1].value <= best) continue;
      best = state.value + end[-1].value;
      own = &state;
      partner = end - 1;
    }
  }
  if (own == nullptr) return;
  trial_ = base_;
  if (item >= 0) trial_[item] ^= 1;
  for (int link : {own->link, partner->link}) {
    for (; link >= 0; link = links_[link].before) trial_[links_[link].item] ^= 1;
  }
  list_.clear();
  for (Item each{0}; each < program_->n(); ++each) {
    if (trial_[each] != 0) list_.push_back(each);
  }
  effort.spend(program_->n());
  // It may fit only within the rounding allowed here. Then the pairs that it hides are not known.
  if (!incumbent_->offer(list_, effort).feasible) unresolved_ = std::max(unresolved_, baseValue_ + step.value + best);
}

// Every pair of states has been tried as it is, so a state is of use only with items to come.
void Knapsack::setLimits(const Front& front, const Front& other) {
  const auto cheapest = [&](int side) { return changes_[side].empty() ? kInfinity : changes_[side].front().loss; };
  const double adding = cheapest(0), removing = cheapest(1);
  limits_.assign(front.leastLosses.size() + 2, {});
  for (int place = 0; place < count(limits_); ++place) {
    for (int surplus = other.lowest; surplus <= other.highest(); ++surplus) {
      const int lacking = needed_ - (front.lowest - 1 + place) - surplus;
      const double more = lacking > 0 ? lacking * adding : lacking < 0 ? -lacking * removing : adding + removing;
      const double loss = more + other.leastLosses[surplus - other.lowest];
      if (loss < kInfinity) limits_[place].loss = std::max(limits_[place].loss, gap() - loss);
    }
  }
  if (front.size > 4 * (count(changes_[0]) + count(changes_[1]) + 64)) limitByExtremes(front, other);
}

// The items outside the front can at best add their lightest, and at best their most valuable.
void Knapsack::limitByExtremes(const Front& front, const Front& other) {
  List outside = other.items;
  for (const auto& changes : changes_) std::ranges::transform(changes, std::back_inserter(outside), &Change::item);
  std::vector<double> weights, values;
  double room = room_ + roundingOfWeight_, value = incumbent_->objective() - baseValue_ - rounding_;
  int inside = 0;
  for (const Item item : outside) {
    weights.push_back(eased(program_->weight(item)));
    values.push_back(program_->worth(item, Rank{0}));
    inside += base_[item];
    room += base_[item] * weights.back();
    value += base_[item] * values.back();
  }
  std::ranges::sort(weights);
  std::ranges::sort(values, std::greater{});
  for (int place = count(limits_) - 1, taken = 0; place >= 0; --place) {
    const int wanted = inside + needed_ - (front.lowest - 1 + place);
    for (; taken < std::min(wanted, count(outside)); ++taken) {
      room -= weights[taken];
      value -= values[taken];
    }
    limits_[place] = taken == wanted ? Limits{limits_[place].loss, room, value} : Limits{};
  }
}

void Knapsack::extend(Front& front, const State& step, Item item) {
  if (count(merged_) < 2 * front.size) merged_.resize(3 * static_cast<std::size_t>(front.size));
  const State* states = front.states.data();
  const auto span = [&](int surplus) {
    const bool any = surplus >= front.lowest && surplus <= front.highest();
    return any ? std::pair(states + front.starts[surplus - front.lowest],
                           states + front.starts[surplus - front.lowest + 1])
               : std::pair(states, states);
  };
  State* next = merged_.data();
  for (int surplus = front.lowest - 1; surplus <= front.highest() + 1; ++surplus) {
    auto [kept, keptEnd] = span(surplus);
    auto [changed, changedEnd] = span(surplus - step.surplus);
    const Limits limits = limits_[surplus - front.lowest + 1];
    double best = -kInfinity;
    while (limits.loss > 0 && (kept != keptEnd || changed != changedEnd)) {
      const bool change = kept == keptEnd || (changed != changedEnd && changed->weight + step.weight < kept->weight);
      const State state = change ? State{changed->weight + step.weight, changed->value + step.value,
                                         changed->loss + step.loss, surplus, changed->link}
                                 : *kept;
      ++(change ? changed : kept);
      if (state.weight > limits.weight) break;
      if (state.value <= best) continue;
      best = state.value + tolerance_;
      if (state.loss >= limits.loss || state.value <= limits.value) continue;
      *next = state;
      if (change) {
        next->link = count(links_);
        links_.push_back({state.link, item});
      }
      ++next;
    }
  }
  front.size = static_cast<int>(next - merged_.data());
  std::swap(front.states, merged_);
  if (front.size == 0) return;
  front.lowest = front.states[0].surplus;
  const int classes = front.states[front.size - 1].surplus - front.lowest + 1;
  front.leastLosses.assign(classes, kInfinity);
  front.starts.resize(classes + 1);
  for (int number = 0, place = 0; number <= classes; ++number) {
    front.starts[number] = place;
    for (; place < front.size && front.states[place].surplus == front.lowest + number; ++place) {
      front.leastLosses[number] = std::min(front.leastLosses[number], front.states[place].loss);
    }
  }
}

void Knapsack::reset(const Program& program, const Tree& tree, Incumbent& incumbent, Effort effort) {
  program_ = &program;
  incumbent_ = &incumbent;
  takeBase(tree, effort);
  links_.clear();
  for (Front& front : fronts_) front.clear();
  if (incumbent.found()) offerBestPair(fronts_[0], fronts_[1], {}, Item{-1}, effort);
}

bool Knapsack::search(Effort effort) {
  const Program& program = *program_;
  Incumbent& incumbent = *incumbent_;
  if (!incumbent.found()) return false;
  int decided = count(fronts_[0].items) + count(fronts_[1].items);
  while (fronts_[0].size > 0 && fronts_[1].size > 0 && !incumbent.settled()) {
    const auto cheapest = [&](int side) { return changes_[side].empty() ? kInfinity : changes_[side].front().loss; };
    if (std::min(cheapest(0), cheapest(1)) >= gap()) break;
    // Among equal losses, adding and removing take turns.
    const int side = cheapest(0) == cheapest(1) ? decided / 2 % 2 : cheapest(1) < cheapest(0) ? 1 : 0;
    const int turn = fronts_[0].size > std::max(kStatesBeforeSecondFront, fronts_[1].size) ? 1 : 0;
    Front &front = fronts_[turn], &other = fronts_[1 - turn];
    if (effort.over()) return true;
    if (front.size > kMostStates || count(links_) > kMostLinks) return false;
    effort.spend(100 + 10.0 * front.size + other.size + count(front.starts) * count(other.starts));
    std::ranges::pop_heap(changes_[side], kCostlier);
    const auto [loss, item] = changes_[side].back();
    changes_[side].pop_back();
    const int sign = 1 - 2 * side;
    const State step{sign * eased(program.weight(item)), sign * program.worth(item, Rank{0}), loss, sign, -1};
    offerBestPair(front, other, step, item, effort);
    front.items.push_back(item);
    setLimits(front, other);
    extend(front, step, item);
    ++decided;
  }
  incumbent.lowerBound(std::max(incumbent.objective(), unresolved_) + rounding_ + decided * tolerance_);
  return false;
}

}  // namespace curiopt
