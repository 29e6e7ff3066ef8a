#include "search/placement.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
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

// The ranks from this one on.
RankMask from(int rank) { return rank >= Assignment::kMostRanks ? 0 : ~RankMask{0} << std::max(rank, 0); }

template <class Number>
void append(std::string& text, Number number) {
  text.append(reinterpret_cast<const char*>(&number), sizeof number);  // NOLINT: its bytes are the key.
}

}  // namespace

void Placement::findLimits(const List& list) {
  const Program& program = *program_;
  // What the set's positive coefficients add up to in each row, or -infinity for a row that is only a deadline.
  keys_.assign(program.rows.size(), 0.0);
  deadlines_.assign(list.size(), program.k - 1);
  for (int place = 0; place < count(list); ++place) {
    for (const auto [id, coefficient] : program.memberships(list[place])) {
      keys_[id] += std::max(coefficient, 0.0);
      const Row& row = program.rows[id];
      if (row.ranks < 0 || !program.needsItem(id) || coefficient > row.limit) continue;
      const RankSet& ranks = program.ranksOf(row);
      if (std::find(ranks.holds.begin(), ranks.holds.end(), 0) - ranks.holds.begin() != ranks.size) continue;
      deadlines_[place] = std::min(deadlines_[place], ranks.size - 1);
      keys_[id] = -kInfinity;
    }
  }
  limits_.clear();
  widest_ = 1;
  for (RowId id{0}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    if (!row.ordered() || keys_[id] <= row.limit || program.isOff(row)) continue;
    Limit limit{&row, {}, {}, {}, {}, row.window > 0 ? 0 : program.ranksOf(row).size, 0, 0};
    // A window's coefficients are these two, whether or not the set has both.
    if (row.window > 0) limit.coefficients = {0, 1};
    for (Rank rank{0}; rank < program.k; ++rank) {
      const double coefficient = coefficientIn(program, list[rank], &row);
      const auto place = std::ranges::lower_bound(limit.coefficients, coefficient);
      if (place == limit.coefficients.end() || *place != coefficient) limit.coefficients.insert(place, coefficient);
      limit.tolerance += (kTolerance + 2 * program.k * kEpsilon) * std::abs(coefficient);
      if (program.covers(row, rank)) limit.mask |= from(rank) & ~from(rank + 1);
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
  values_.clear();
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
    auto kind = std::ranges::find_if(kinds_, [&](const Kind& own) {
      return falling && own.weight == weight && own.grades == grades &&
             own.members.back().deadline <= deadlines_[rank];
    });
    if (kind == kinds_.end()) kind = kinds_.insert(kind, {{}, grades, weight});
    kind->members.push_back({list[rank], count(values_), deadlines_[rank]});
    values_.push_back(program.values[list[rank]]);
  }
  for (int number = 0; number < count(kinds_); ++number) {
    std::vector<Member>& members = kinds_[number].members;
    for (int place = count(members) - 1; place > 0; --place) {
      members[place - 1].deadline = std::min(members[place - 1].deadline, members[place].deadline - 1);
    }
    for (int limit = 0; limit < count(limits_); ++limit) {
      if (limits_[limit].row->window > 0 && kinds_[number].grades[limit] == 1) limits_[limit].kinds.push_back(number);
    }
  }
}

bool Placement::prepare(const Program& program, const List& list, const Assessment& assessment, bool keepingWeights,
                        Effort effort) {
  program_ = &program;
  plainObjective_ = assessment.objective;
  allowed_ = program.allowances;
  for (double& allowed : allowed_) allowed += 2 * kAllowanceTolerance + 1e-12 * allowed;
  for (const auto [id, amount, breaks] : assessment.excesses) {
    const Row& row = program.rows[id];
    if (row.ordered()) {
      plainObjective_ += row.penalty < kInfinity ? row.costOf(amount) : 0.0;
    } else {
      if (row.level >= 0) allowed_[row.level] -= row.unit * amount;
      if (program.isHard(row) || (row.level >= 0 && allowed_[row.level] < 0)) return false;
    }
  }
  findLimits(list);
  findKinds(list, keepingWeights);
  const int k = program.k;
  order_.resize(k);
  kindAt_.resize(k);
  choices_.resize(k);
  sums_.assign((list.size() + 1) * limits_.size(), 0.0);
  worths_.assign(k + 1, 0.0);
  if (!failed_.empty()) failed_ = {};
  const bool weighing = !keepingWeights && !program.discount.empty();
  weights_ = program.discount;
  if (!weighing) weights_.assign(k, 0.0);
  bestWorth_ = 0;
  for (Rank rank{0}; rank < k; ++rank) bestWorth_ += weights_[rank] * program.values[list[rank]];
  // Windows alone leave nearly every rank open to every item.
  assigning_ = k <= Assignment::kMostRanks && (weighing || !program.matrix->rankSets.empty());
  if (assigning_) {
    assignments_.resize(k + 1);
    assignments_[0].reset(values_, weights_);
    openToItem_.resize(k);
    sortingRuns_ = widest_ == 1 && std::ranges::min(deadlines_) == k - 1 &&
                   std::ranges::is_sorted(program.discount, std::greater{});
    borders_ = 0;
    for (const Limit& limit : limits_) borders_ |= limit.mask ^ (limit.mask << 1U);
  }
  effort.spend(500 + program.rowCount() + k * (80 + 20.0 * count(limits_) + 2.0 * count(kinds_)));
  return true;
}

void Placement::place(int kind, int rank) {
  Kind& own = kinds_[kind];
  const Member& member = own.members[own.placed++];
  kindAt_[rank] = kind;
  order_[rank] = member.item;
  worths_[rank + 1] = worths_[rank] + weights_[rank] * values_[member.number];
  if (assigning_) openToItem_[member.number] = RankMask{1} << rank;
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

// It is below 0 by what a row on some ranks has to spare.
double Placement::leastExcess(int number, int filled) const {
  const Limit& limit = limits_[number];
  const Row& row = *limit.row;
  double sum = sums_[static_cast<std::size_t>(filled) * limits_.size() + number];
  if (row.window == 0) {
    for (int grade = 0, places = limit.places; places > 0; places -= limit.left[grade++]) {
      sum += limit.coefficients[grade] * std::min(places, limit.left[grade]);
    }
    return sum - row.limit - limit.tolerance;
  }
  const int members = limit.left[1], cap = static_cast<int>(std::max(std::ceil(row.limit), 0.0)), k = program_->k;
  if (members == 0) return sum;
  const int beyond = Window{row.window, cap}.leastExcess(members, k - filled);
  if (beyond > 0 || cap == 0) return sum + beyond;
  // The last member comes whole windows after one of the next `cap`, which must wait for one that is placed.
  const int turn = (members - 1) % cap, earlier = count(limit.ranks) - cap + turn;
  const int next = std::max(filled + turn, earlier >= 0 ? limit.ranks[earlier] + row.window : 0);
  return next + row.window * ((members - 1) / cap) < k || filled < row.window ? sum : sum + 1;
}

// At best the row's places take the least coefficients. Any other item would displace the greatest of those, and one
// of those that stayed outside would let in the next.
void Placement::narrowBySum(int number, int filled) {
  const Limit& limit = limits_[number];
  int grade = 0, places = limit.places;
  while (places > limit.left[grade]) places -= limit.left[grade++];
  const double spare = -leastExcess(number, filled), inside = limit.coefficients[grade] + spare;
  for (places -= limit.left[grade]; places == 0 && grade < count(limit.left);) {
    places -= ++grade < count(limit.left) ? limit.left[grade] : 0;
  }
  const double outside = grade < count(limit.left) ? limit.coefficients[grade] - spare : kInfinity;
  if (limit.coefficients.back() <= inside && limit.coefficients.front() >= outside) return;
  for (int kind = 0; kind < count(kinds_); ++kind) {
    const double coefficient = limit.coefficients[kinds_[kind].grades[number]];
    if (coefficient > inside) openToKind_[kind] &= ~limit.mask;
    if (coefficient < outside) openToKind_[kind] &= limit.mask;
  }
  work_ += 2 * count(kinds_);
}

// The members take their turns a window apart, which gives each turn a first rank and a last.
bool Placement::narrowByWindow(const Limit& limit) {
  const int window = limit.row->window, cap = static_cast<int>(std::max(limit.row->limit + limit.tolerance, 1.0));
  std::array<RankMask, Assignment::kMostRanks> turns;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  RankMask any = 0, all = 0;
  int size = 0;
  for (const int kind : limit.kinds) {
    for (const Member& member : std::span(kinds_[kind].members).subspan(kinds_[kind].placed)) {
      any |= openToItem_[member.number];
      turns[size++] = ~from(static_cast<int>(std::bit_width(openToItem_[member.number])));
    }
  }
  std::sort(turns.begin(), turns.begin() + size);
  for (int turn = size - 1; turn >= 0; --turn) {
    turns[turn] &=
        turn + cap < size ? any & ~from(static_cast<int>(std::bit_width(turns[turn + cap])) - window) : any;
  }
  for (int turn = 0; turn < size; ++turn) {
    const int placed = count(limit.ranks) + turn - cap;
    if (placed >= 0)
      turns[turn] &= from((turn < cap ? limit.ranks[placed] : std::countr_zero(turns[turn - cap])) + window);
    if (turns[turn] == 0) return false;
    all |= turns[turn];
  }
  for (const int kind : limit.kinds) {
    const std::span<const Member> members = std::span(kinds_[kind].members).subspan(kinds_[kind].placed);
    for (int place = 0; place < count(members); ++place) {
      const int last = static_cast<int>(std::bit_width(turns[size - count(members) + place]));
      openToItem_[members[place].number] &= all & from(std::countr_zero(turns[place])) & ~from(last);
    }
  }
  work_ += 15 * size;
  return true;
}

bool Placement::findOpenRanks(int filled) {
  openToKind_.assign(kinds_.size(), from(filled));
  for (int number = 0; number < count(limits_); ++number) {
    if (limits_[number].places > 0 && program_->isHard(*limits_[number].row)) narrowBySum(number, filled);
  }
  // A run of ranks that no rule tells apart has its items in the order of merit.
  RankMask run = 0;
  int last = -1;
  if (filled > 0 && sortingRuns_) {
    run = from(filled) & ~from(std::countr_zero(borders_ & from(filled)));
    last = kinds_[kindAt_[filled - 1]].members[kinds_[kindAt_[filled - 1]].placed - 1].number;
  }
  for (int number = 0; number < count(kinds_); ++number) {
    const Kind& kind = kinds_[number];
    RankMask open = openToKind_[number];
    for (int place = kind.placed; place < count(kind.members); ++place) {
      if (kind.members[place].number < last) open &= ~run;
      openToItem_[kind.members[place].number] = open & ~from(kind.members[place].deadline + 1);
      open &= open - 1;
    }
  }
  return std::ranges::all_of(limits_, [&](const Limit& limit) {
    return limit.row->window == 0 || limit.left[1] == 0 || !program_->isHard(*limit.row) || narrowByWindow(limit);
  });
}

bool Placement::canSucceed(int filled) {
  used_.assign(allowed_.size(), 0.0);
  double cost = 0;
  work_ += 20 + 14 * count(limits_) + count(kinds_);
  for (int number = 0; number < count(limits_); ++number) {
    const Row& row = *limits_[number].row;
    const double excess = leastExcess(number, filled);
    if (excess <= (row.window > 0 ? limits_[number].tolerance : 0)) continue;
    if (program_->isHard(row)) return false;
    if (row.level >= 0) used_[row.level] += row.unit * excess;
    if (row.level >= 0 && used_[row.level] > allowed_[row.level]) return false;
    cost += row.penalty * excess;
  }
  const auto late = [&](const Kind& kind) {
    return kind.placed < count(kind.members) && kind.members[kind.placed].deadline < filled;
  };
  if (cost >= mostCost_ || std::ranges::any_of(kinds_, late)) return false;
  if (!assigning_) return true;
  if (!findOpenRanks(filled)) return false;
  work_ += 10 * program_->k;
  Assignment& assignment = assignments_[filled];
  if (filled > 0) assignment = assignments_[filled - 1];
  return assignment.narrow(openToItem_, work_) && cost + (bestWorth_ - assignment.worth()) < mostCost_;
}

const std::string& Placement::stateAfter(int rank) {
  state_.clear();
  for (const Kind& kind : kinds_) append(state_, kind.placed);
  for (int before = std::max(0, rank + 2 - std::max(widest_, 2)); before <= rank; ++before)
    append(state_, kindAt_[before]);
  for (int number = 0; number < count(limits_); ++number) {
    const Limit& limit = limits_[number];
    if (limit.places > 0 || !program_->isHard(*limit.row))
      append(state_, sums_[(rank + 1) * limits_.size() + number]);
  }
  work_ += 40 + 4 * count(kinds_);
  return state_;
}

void Placement::listChoices(int rank, Preference preference) {
  std::vector<int>& choices = choices_[rank];
  choices.clear();
  keys_.resize(kinds_.size());
  const double spare = assigning_ ? mostCost_ - (bestWorth_ - assignments_[rank].worth()) : kInfinity;
  for (int number = 0; number < count(kinds_); ++number) {
    const Kind& kind = kinds_[number];
    if (kind.placed == count(kind.members) || (kind.weight >= 0 && kind.weight != program_->discount[rank])) continue;
    const int next = kind.members[kind.placed].number;
    keys_[number] = assigning_ ? -assignments_[rank].loss(next, rank) : 0.0;
    if ((assigning_ && (openToItem_[next] >> rank & 1U) == 0) || -keys_[number] >= spare) continue;
    choices.push_back(number);
    // A kind is urgent if its windows have many members left, or if a row with few places left needs it.
    for (int place = 0; place < count(limits_) && preference == Preference::Urgency; ++place) {
      const Limit& limit = limits_[place];
      if (limit.row->window > 0) {
        keys_[number] += kind.grades[place] * limit.left[1] * limit.left[1];
      } else if (limit.places > 0 && program_->covers(*limit.row, Rank{rank}) &&
                 limit.coefficients[kind.grades[place]] > 0) {
        keys_[number] += limit.left[kind.grades[place]];
      } else if (limit.coefficients[kind.grades[place]] < 0 && limit.places > 0) {
        keys_[number] += 1.0 * program_->k * program_->k / (limit.places * limit.places);
      }
    }
  }
  std::ranges::sort(choices, [&](int a, int b) {
    if (keys_[a] != keys_[b]) return keys_[a] < keys_[b];
    return kinds_[b].members[kinds_[b].placed].number < kinds_[a].members[kinds_[a].placed].number;
  });
  work_ += count(kinds_) * (20 + (preference == Preference::Urgency ? count(limits_) : 0));
}

Placement::Result Placement::search(Preference preference, Recheck& recheck, Effort effort) {
  const int k = program_->k;
  // Once the recheck has refused an order that passed here, equal states may differ.
  bool remembering = true;
  int rank = 0;
  const auto unwind = [&](Result result) {
    while (rank > 0) takeBack(--rank);
    return result;
  };
  if (!canSucceed(0)) return Result::None;
  listChoices(0, preference);
  for (; !effort.over(); effort.spend(std::exchange(work_, 0))) {
    if (choices_[rank].empty()) {
      if (rank == 0) return Result::None;
      --rank;
      if (remembering && failed_.size() * (state_.size() + 64) < kMostRemembered)
        failed_[stateAfter(rank)] = worths_[rank + 1];
      takeBack(rank);
      work_ += 110;
      continue;
    }
    place(choices_[rank].back(), rank);
    choices_[rank].pop_back();
    bool open = canSucceed(rank + 1);
    if (open && rank + 1 == k) {
      const Assessment& assessment = recheck.assess(*program_, order_);
      work_ += 100 + 30 * k;
      if (assessment.feasible && plainObjective_ - assessment.objective < mostCost_) {
        ++rank;
        return unwind(Result::Found);
      }
      open = remembering = false;
    }
    const auto failure = open && !failed_.empty() ? failed_.find(stateAfter(rank)) : failed_.end();
    if (open && (failure == failed_.end() || worths_[rank + 1] > failure->second)) {
      listChoices(++rank, preference);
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
  if (std::ranges::none_of(assessment.excesses, onOrder) || !prepare(program, set, assessment, false, effort))
    return true;
  // The order of merit is quick where the rules are loose, and is the one that the list will have.
  for (;;) {
    mostCost_ = plainObjective_ - incumbent.cutoff();
    if (mostCost_ <= 0) return true;
    const bool brief = program.discount.empty() || !incumbent.found();
    const Effort first = effort.share(0.25).atMost(50.0 * program.k * (20 + count(limits_)));
    Result result = search(Preference::Merit, incumbent.recheck(), brief ? first : effort);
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
