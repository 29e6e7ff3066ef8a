#include "search/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/windows.hpp"

namespace curiopt {
namespace {

constexpr std::size_t kMostRemembered = 64 << 20;  // Bytes.

double coefficientIn(const Program& program, Item item, const Row* row) {
  for (const auto [id, coefficient] : program.memberships(item)) {
    if (&program.rows[id] == row) return coefficient;
  }
  return 0;
}

template <class Number>
void append(std::string& text, Number number) {
  text.append(reinterpret_cast<const char*>(&number), sizeof number);  // NOLINT: its bytes are the key.
}

}  // namespace

void Placement::findLimits(const List& list) {
  const Program& program = *program_;
  // What the set's positive coefficients add up to in each row.
  keys_.assign(program.rows.size(), 0.0);
  for (const Item item : list) {
    for (const auto [id, coefficient] : program.memberships(item)) keys_[id] += std::max(coefficient, 0.0);
  }
  limits_.clear();
  widest_ = 1;
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    if (!row.ordered() || keys_[id] <= row.limit || program.isOff(row)) continue;
    Limit limit{&row, {}, {}, {}, row.window > 0 ? 0 : program.ranksOf(row).size, 0};
    // A window's coefficients are these two, whether or not the set has both.
    if (row.window > 0) limit.coefficients = {0, 1};
    for (const Item item : list) {
      const double coefficient = coefficientIn(program, item, &row);
      const auto place = std::ranges::lower_bound(limit.coefficients, coefficient);
      if (place == limit.coefficients.end() || *place != coefficient) limit.coefficients.insert(place, coefficient);
      limit.tolerance += (kTolerance + 2 * program.k * kEpsilon) * std::abs(coefficient);
    }
    limit.left.resize(limit.coefficients.size());
    limits_.push_back(std::move(limit));
    widest_ = std::max(widest_, row.window);
  }
}

void Placement::findKinds(const List& list, bool keepingWeights) {
  const Program& program = *program_;
  std::vector<Rank> ranks(list.size());
  std::iota(ranks.begin(), ranks.end(), Rank{0});
  std::ranges::sort(ranks, [&](Rank a, Rank b) { return program.precedes(list[a], list[b]); });
  kinds_.clear();
  byMerit_.clear();
  // The better of two items goes first only where no later rank weighs more.
  const bool falling = keepingWeights || std::ranges::is_sorted(program.discount, std::greater{});
  std::vector<int> grades(limits_.size());
  for (const Rank rank : ranks) {
    for (int number = 0; number < count(limits_); ++number) {
      Limit& limit = limits_[number];
      const auto place = std::ranges::lower_bound(limit.coefficients, coefficientIn(program, list[rank], limit.row));
      grades[number] = static_cast<int>(place - limit.coefficients.begin());
      ++limit.left[grades[number]];
    }
    const double weight = keepingWeights && !program.discount.empty() ? program.discount[rank] : -1;
    auto kind = std::ranges::find_if(kinds_, [&](const Kind& own) { return falling && own.weight == weight && own.grades == grades; });
    if (kind == kinds_.end()) kind = kinds_.insert(kind, {{}, grades, weight});
    byMerit_.emplace_back(kind - kinds_.begin(), count(kind->items));
    kind->items.push_back(list[rank]);
  }
}

bool Placement::prepare(const Program& program, const List& list, const Assessment& assessment, bool keepingWeights, Effort effort) {
  program_ = &program;
  plainObjective_ = assessment.objective;
  allowed_ = program.allowances;
  for (double& allowed : allowed_) allowed += 2 * kAllowanceTolerance + 1e-12 * allowed;
  for (const auto [id, amount, breaks] : assessment.excesses) {
    const Row& row = program.rows[id];
    if (row.ordered()) {
      plainObjective_ += row.penalty < kInfinity ? row.costOf(amount) : 0.0;
    } else if (program.isHard(row) || (row.level >= 0 && (allowed_[row.level] -= row.unit * amount) < 0)) {
      return false;
    }
  }
  findLimits(list);
  findKinds(list, keepingWeights);
  weighing_ = !keepingWeights && !program.discount.empty();
  losses_.assign(list.size(), 0.0);
  if (weighing_) {
    byWeight_ = program.ranksByWeight();
    bestWorth_ = 0;
    for (Rank rank{0}; rank < program.k; ++rank) bestWorth_ += program.discount[rank] * program.values[list[rank]];
  }
  order_.resize(list.size());
  kindAt_.resize(list.size());
  choices_.resize(list.size());
  sums_.assign((list.size() + 1) * limits_.size(), 0.0);
  if (!failed_.empty()) failed_ = {};
  effort.spend(500 + program.rowCount() + program.k * (40 + 20.0 * count(limits_) + 2.0 * count(kinds_)));
  return true;
}

void Placement::place(int kind, int rank) {
  Kind& own = kinds_[kind];
  kindAt_[rank] = kind;
  order_[rank] = own.items[own.placed++];
  double* sums = sums_.data() + static_cast<std::size_t>(rank + 1) * limits_.size();
  for (int number = 0; number < count(limits_); ++number) {
    Limit& limit = limits_[number];
    const Row& row = *limit.row;
    const int grade = own.grades[number];
    --limit.left[grade];
    sums[number] = sums[number - count(limits_)];
    if (row.window > 0) {
      if (grade == 1) limit.ranks.push_back(rank);
      const auto outside =
          std::find_if(limit.ranks.rbegin(), limit.ranks.rend(), [&](int at) { return at <= rank - row.window; });
      const double excess = std::max(static_cast<double>(outside - limit.ranks.rbegin()) - row.limit, 0.0);
      // Until the first window is full, its excess so far stands in.
      sums[number] = rank < row.window ? excess : sums[number] + excess;
    } else if (program_->covers(row, Rank{rank})) {
      sums[number] += limit.coefficients[grade];
      --limit.places;
    }
  }
}

void Placement::takeBack(int rank) {
  Kind& own = kinds_[kindAt_[rank]];
  --own.placed;
  for (int number = 0; number < count(limits_); ++number) {
    Limit& limit = limits_[number];
    ++limit.left[own.grades[number]];
    if (limit.row->window == 0) {
      limit.places += program_->covers(*limit.row, Rank{rank}) ? 1 : 0;
    } else if (own.grades[number] == 1) {
      limit.ranks.pop_back();
    }
  }
}

double Placement::leastExcess(int number, int rank) const {
  const Limit& limit = limits_[number];
  const Row& row = *limit.row;
  double sum = sums_[static_cast<std::size_t>(rank + 1) * limits_.size() + number];
  if (row.window == 0) {
    for (int grade = 0, places = limit.places; places > 0; places -= limit.left[grade++]) {
      sum += limit.coefficients[grade] * std::min(places, limit.left[grade]);
    }
    return std::max(sum - row.limit - limit.tolerance, 0.0);
  }
  const int members = limit.left[1], cap = static_cast<int>(std::max(std::ceil(row.limit), 0.0)), k = program_->k;
  if (members == 0) return sum;
  const int beyond = Window{row.window, cap}.leastExcess(members, k - rank - 1);
  if (beyond > 0 || cap == 0) return sum + beyond;
  // The last member comes whole windows after one of the next `cap`, which must wait for one that is placed.
  const int turn = (members - 1) % cap, earlier = count(limit.ranks) - cap + turn;
  const int next = std::max(rank + 1 + turn, earlier >= 0 ? limit.ranks[earlier] + row.window : 0);
  return next + row.window * ((members - 1) / cap) < k || rank < row.window - 1 ? sum : sum + 1;
}

double Placement::leastLoss(int rank) const {
  const Program& program = *program_;
  double worth = 0;
  auto next = byMerit_.begin();
  for (const Rank own : byWeight_) {
    while (own > rank && next->second < kinds_[next->first].placed) ++next;
    worth += program.discount[own] * program.values[own > rank ? kinds_[next->first].items[next->second] : order_[own]];
    next += own > rank ? 1 : 0;
  }
  return bestWorth_ - worth;
}

bool Placement::canSucceed(int rank) {
  used_.assign(allowed_.size(), 0.0);
  double cost = 0;
  for (int number = 0; number < count(limits_); ++number) {
    const Row& row = *limits_[number].row;
    const double excess = leastExcess(number, rank);
    if (excess <= (row.window > 0 ? limits_[number].tolerance : 0)) continue;
    if (program_->isHard(row)) return false;
    if (row.level >= 0 && (used_[row.level] += row.unit * excess) > allowed_[row.level]) return false;
    cost += row.penalty * excess;
  }
  if (weighing_) losses_[rank] = leastLoss(rank);
  return cost + losses_[rank] < mostCost_;
}

const std::string& Placement::stateAfter(int rank) {
  state_.clear();
  for (const Kind& kind : kinds_) append(state_, kind.placed);
  for (int before = std::max(0, rank + 2 - widest_); before <= rank; ++before) append(state_, kindAt_[before]);
  for (int number = 0; number < count(limits_); ++number) {
    const Limit& limit = limits_[number];
    if (limit.places > 0 || !program_->isHard(*limit.row))
      append(state_, sums_[(rank + 1) * limits_.size() + number]);
  }
  return state_;
}

void Placement::listChoices(int rank, Preference preference) {
  std::vector<int>& choices = choices_[rank];
  choices.clear();
  keys_.resize(kinds_.size());
  for (int number = 0; number < count(kinds_); ++number) {
    const Kind& kind = kinds_[number];
    if (kind.placed == count(kind.items)) continue;
    if (kind.weight >= 0 && kind.weight != program_->discount[rank]) continue;
    choices.push_back(number);
    // A kind is urgent if its windows have many members left, or if a row with few places left needs it.
    keys_[number] = 0;
    for (int place = 0; place < count(limits_) && preference == Preference::Urgency; ++place) {
      const Limit& limit = limits_[place];
      if (limit.row->window > 0) {
        keys_[number] += kind.grades[place] * limit.left[1] * limit.left[1];
      } else if (limit.coefficients[kind.grades[place]] < 0 && limit.places > 0) {
        keys_[number] += 1.0 * program_->k * program_->k / (limit.places * limit.places);
      }
    }
  }
  std::ranges::sort(choices, [&](int a, int b) {
    if (keys_[a] != keys_[b]) return keys_[a] < keys_[b];
    return program_->precedes(kinds_[b].items[kinds_[b].placed], kinds_[a].items[kinds_[a].placed]);
  });
}

Placement::Result Placement::search(Preference preference, Recheck& recheck, Effort effort) {
  const int k = program_->k;
  // Once the recheck has refused an order within the tolerances here, equal states may differ.
  bool remembering = true;
  int rank = 0;
  const auto unwind = [&](Result result) {
    while (rank > 0) takeBack(--rank);
    return result;
  };
  listChoices(0, preference);
  while (!effort.over()) {
    if (choices_[rank].empty()) {
      if (rank == 0) return Result::None;
      --rank;
      if (remembering && failed_.size() * (state_.size() + 64) < kMostRemembered) failed_[stateAfter(rank)] = losses_[rank];
      takeBack(rank);
      effort.spend(150 + 4 * count(kinds_));
      continue;
    }
    place(choices_[rank].back(), rank);
    choices_[rank].pop_back();
    effort.spend(20 + 14 * count(limits_) + (weighing_ ? 3 * k : 0));
    bool open = canSucceed(rank);
    if (open && rank + 1 == k) {
      const Assessment& assessment = recheck.assess(*program_, order_);
      if (assessment.feasible && plainObjective_ - assessment.objective < mostCost_) {
        ++rank;
        return unwind(Result::Found);
      }
      open = remembering = false;
    }
    const auto failure = open && !failed_.empty() ? failed_.find(stateAfter(rank)) : failed_.end();
    if (open && (failure == failed_.end() || losses_[rank] < failure->second)) {
      listChoices(++rank, preference);
      effort.spend(count(kinds_) * (20 + count(limits_)));
    } else {
      takeBack(rank);
    }
  }
  return unwind(Result::OutOfEffort);
}

bool Placement::offerBest(const Program& program, List set, Incumbent& incumbent, Effort effort) {
  program.sort(set);
  const Assessment& assessment = incumbent.offer(set, effort);
  const auto onOrder = [&](const Excess& excess) {
    const Row& row = program.rows[excess.row];
    return row.ordered() && (excess.breaks || row.penalty > 0);
  };
  if (std::ranges::none_of(assessment.excesses, onOrder)) return true;
  if (!prepare(program, set, assessment, false, effort)) return true;
  // The order of merit is quick where the rules are loose, and is the one that the list will have.
  const Effort brief = effort.atMost(100.0 * program.k * (20 + count(limits_)));
  for (;;) {
    mostCost_ = plainObjective_ - incumbent.cutoff();
    if (mostCost_ <= 0) return true;
    Result result = search(Preference::Merit, incumbent.recheck(), brief);
    if (result == Result::OutOfEffort) result = search(Preference::Urgency, incumbent.recheck(), effort);
    if (result != Result::Found) return result == Result::None;
    const double before = incumbent.objective();
    incumbent.offer(order_, effort);
    if (incumbent.wantsAnyList() || incumbent.objective() == before) return true;
  }
}

void Placement::takeFirst(const Program& program, List& list, Recheck& recheck, Effort effort) {
  const double objective = recheck.assess(program, list).objective;
  const double least = objective - 8 * kEpsilon * recheck.assess(program, list).magnitude;
  const auto asGood = [&](const List& other) {
    const Assessment& assessment = recheck.assess(program, other);
    effort.spend(100 + 30.0 * program.k + 3.0 * program.rowCount());
    return assessment.feasible && assessment.objective >= least;
  };
  List sorted = list;
  program.sort(sorted);
  if (asGood(sorted)) {
    list = std::move(sorted);
    return;
  }
  prepare(program, list, recheck.assess(program, list), true, effort);
  mostCost_ = std::nextafter(plainObjective_ - least, kInfinity);
  if (search(Preference::Merit, recheck, effort.share(0.75)) == Result::Found) {
    list = order_;
    return;
  }
  for (int rank = 0; rank < program.k; ++rank) {
    for (int later = rank + 1; later < program.k && !effort.over(); ++later) {
      if (!program.precedes(list[later], list[rank])) continue;
      std::swap(list[rank], list[later]);
      if (!asGood(list)) std::swap(list[rank], list[later]);
    }
  }
}

}  // namespace curiopt
