#include "heuristics/tabu.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "program/loops.hpp"

namespace curiopt {
namespace {

// Besides those of the first list.
constexpr int kCandidates = 180;
// A move looks at no more ranks than this.
constexpr int kRanksAMove = 32;
// A broken row's price rises with each move. All prices fall while the list is feasible, and drift down while it is
// not, until it has been astray for so many moves.
constexpr double kRise = 1.1, kFall = 0.95, kDrift = 0.99, kGeneralRise = 1.03, kPriceRange = 1e4;
constexpr int kMovesAstray = 20;
constexpr int kMovesBeforeForcing = 50, kForcingPeriod = 10;

}  // namespace

Tabu::Tabu(const Program& program, List start, std::span<const double> promise, Effort effort)
    : program_(program), tally_(program), ordered_(program.hasOrder()) {
  chooseCandidates(start, promise);
  const int size = count(candidates_);
  for (const Item item : candidates_) {
    ranked_.push_back(program.values[item]);
    flat_.push_back(program.undiscounted.empty() ? 0.0 : program.undiscounted[item]);
  }
  pairCosts_.resize(size);
  scores_.resize(size);
  closed_.resize(size);
  products_.resize(size);
  freeAt_.resize(size);
  stillUntil_.resize(size);
  isListed_.resize(size);
  inTrouble_.resize(program.k);
  drawLines();
  list_.resize(program.k);
  for (Rank rank{0}; rank < program.k; ++rank) put(rank, rank, 1);
  effort.spend(tally_.work() + 10 * program.n() + 200 * size + 50 * program.rowCount() + std::exchange(work_, 0));
}

void Tabu::chooseCandidates(const List& start, std::span<const double> promise) {
  std::vector<char> taken(program_.n());
  for (const Item item : start) taken[item] = 1;
  candidates_ = start;
  for (Item item{0}; item < program_.n(); ++item) {
    if (taken[item] == 0) candidates_.push_back(item);
  }
  const auto better = [&](Item a, Item b) {
    return promise[a] != promise[b] ? promise[a] > promise[b] : program_.precedes(a, b);
  };
  const int size = std::min(program_.n(), program_.k + std::max(kCandidates, program_.k));
  std::partial_sort(candidates_.begin() + count(start), candidates_.begin() + size, candidates_.end(), better);
  candidates_.resize(size);
}

void Tabu::drawLines() {
  const int size = count(candidates_);
  lines_.resize(program_.rows.size());
  onOrder_.resize(size);
  for (int candidate = 0; candidate < size; ++candidate) {
    for (const Membership& membership : program_.memberships(candidates_[candidate])) {
      if (tally_.limit(membership.row) == kInfinity) continue;
      lines_[membership.row].members.push_back(candidate);
      lines_[membership.row].coefficients.push_back(membership.coefficient);
      if (program_.rows[membership.row].ordered()) onOrder_[candidate].push_back(membership);
    }
  }
  // About what replacing an item can gain.
  double scale =
      std::ranges::max(ranked_) - std::ranges::min(ranked_) + std::ranges::max(flat_) - std::ranges::min(flat_);
  for (const Row& row : program_.rows) scale = row.penalty < kInfinity ? std::max(scale, row.penalty) : scale;
  if (program_.vectors) scale = std::max(scale, program_.vectors->square(candidates_[0]));
  if (scale == 0) scale = 1;
  for (RowId id{0}; id < program_.rowCount(); ++id) {
    Line& line = lines_[id];
    if (tally_.limit(id) == kInfinity || (line.members.empty() && tally_.limit(id) >= 0)) continue;
    live_.push_back(id);
    const Row& row = program_.rows[id];
    const Shape& shape = program_.shape(id);
    line.reach = std::max(shape.most, 0.0) - std::min(shape.least, 0.0);
    // About what a replacement changes in the row, which for a row of all items is less than a coefficient.
    double typical = 0, before = 0;
    for (const double coefficient : line.coefficients) {
      typical += std::abs(coefficient - before) / count(line.coefficients);
      if (count(line.members) == size && !row.ordered() && !shape.ones) before = coefficient;
    }
    if (program_.isHard(row) || (row.level >= 0 && program_.allowances[row.level] < kInfinity)) {
      line.price = 0.3 * scale / (typical > 1e-100 ? typical : 1.0);
      line.leastPrice = 0.005 * line.price;
    }
    line.local = !row.ordered() && 2 * count(line.members) < size;
    if (8 * count(line.members) < size) continue;
    std::vector<double> dense(size);
    for (int place = 0; place < count(line.members); ++place) dense[line.members[place]] = line.coefficients[place];
    line.coefficients = std::move(dense);
    line.members.clear();
  }
}

const std::vector<double>& Tabu::products(int candidate) {
  std::vector<double>& row = products_[candidate];
  if (!row.empty()) return row;
  const Vectors& vectors = *program_.vectors;
  std::vector<double> own(vectors.axes);
  vectors.add(candidates_[candidate], 2, own);
  for (const Item item : candidates_) row.push_back(vectors.dot(item, own));
  work_ += count(row) * vectors.work();
  return row;
}

void Tabu::put(int candidate, Rank rank, double sign) {
  tally_.place(candidates_[candidate], rank, sign);
  for (const Membership& membership : onOrder_[candidate]) lines_[membership.row].listed += static_cast<int>(sign);
  if (program_.vectors) loops::addMultiple(pairCosts_.data(), sign, products(candidate).data(), count(pairCosts_));
  list_[rank] = candidate;
  isListed_[candidate] = sign > 0 ? 1 : 0;
}

void Tabu::reprice() {
  infeasibleFor_ = broken_.empty() ? 0 : infeasibleFor_ + 1;
  const bool stranded = infeasibleFor_ > (best_ > -kInfinity ? kMovesAstray : 0);
  double change = broken_.empty() ? kFall : stranded ? kGeneralRise : kDrift;
  for (const RowId id : broken_) {
    // Prices that high leave the objective no say, and only their ratios still count.
    if ((lines_[id].price *= kRise) > kPriceRange * lines_[id].leastPrice) change = 0.7;
  }
  for (const RowId id : live_) lines_[id].price = std::max(lines_[id].price * change, lines_[id].leastPrice);
}

double Tabu::review() {
  tight_.clear();
  broken_.clear();
  used_.assign(program_.allowances.size(), 0.0);
  std::ranges::fill(inTrouble_, 0);
  double objective = 0;
  for (const RowId id : live_) {
    const Row& row = program_.rows[id];
    if ((row.window > 0 ? lines_[id].listed : tally_.sum(id)) + lines_[id].reach <= tally_.limit(id)) continue;
    tight_.push_back(id);
    lines_[id].tightAt = moves_;
    double excess = 0;
    for (int first = 0; const double sum : tally_.all(id)) {
      excess += tally_.excess(id, sum);
      for (Rank rank{first++};
           sum > tally_.limit(id) && row.ordered() && rank < (row.window > 0 ? first - 1 + row.window : program_.k);
           ++rank) {
        const bool member =
            std::ranges::find(onOrder_[list_[rank]], id, &Membership::row) != onOrder_[list_[rank]].end();
        if (row.window > 0 ? member : member || program_.covers(row, rank)) inTrouble_[rank] = 1;
      }
    }
    work_ += 5 + count(tally_.all(id));
    if (excess == 0) continue;
    broken_.push_back(id);
    if (row.penalty < kInfinity) objective -= row.costOf(excess);
    if (row.level >= 0) used_[row.level] += row.unit * excess;
  }
  std::erase_if(broken_, [&](RowId id) {
    const Row& row = program_.rows[id];
    return !program_.isHard(row) &&
           (row.level < 0 || used_[row.level] <= program_.allowances[row.level] + kAllowanceTolerance);
  });
  reprice();
  work_ += 4 * count(live_) + 3 * program_.k;
  if (!broken_.empty()) return -kInfinity;
  for (Rank rank{0}; rank < program_.k; ++rank) {
    const int candidate = list_[rank];
    objective += program_.worth(candidates_[candidate], rank);
    if (program_.vectors) objective -= 0.5 * (pairCosts_[candidate] - products(candidate)[candidate]);
  }
  return objective;
}

// Lowers each candidate's score by what this row would charge for adding it at the rank. A sign of -1 undoes that.
void Tabu::charge(RowId id, Rank rank, double sign) {
  const Row& row = program_.rows[id];
  const Line& line = lines_[id];
  const std::span<const double> sums = tally_.at(id, rank);
  work_ += 6;
  if (sums.empty()) return;
  double price = line.price + (row.penalty < kInfinity ? row.penalty : 0.0), excess = sums[0] - tally_.limit(id);
  if (row.window > 0 || row.decay > 0) {
    // The coefficients are all 1, so every member pays the same.
    double more = 0;
    for (const double sum : sums) more += tally_.excess(id, sum + 1) - tally_.excess(id, sum);
    price = row.decay > 0 ? row.costOf(tally_.excess(id, sums[0] + 1)) - row.costOf(tally_.excess(id, sums[0]))
                          : price * more;
    excess = 0;
  }
  price *= sign;
  if (price == 0 || (excess <= 0 && excess + program_.shape(id).most <= 0)) return;
  if (line.members.empty()) {
    loops::chargeExcess(scores_.data(), price, excess, line.coefficients.data(), count(line.coefficients));
    work_ += 5 + 0.2 * count(line.coefficients);
  }
  for (int place = 0; place < count(line.members); ++place) {
    scores_[line.members[place]] -=
        price * (std::max(excess + line.coefficients[place], 0.0) - std::max(excess, 0.0));
  }
  work_ += count(line.members);
}

void Tabu::scoreAdding() {
  const int size = count(candidates_);
  scores_ = flat_;
  if (program_.vectors) loops::addMultiple(scores_.data(), -1, pairCosts_.data(), size);
  for (const RowId id : tight_) {
    if (lines_[id].local) charge(id, Rank{0}, 1);
  }
  std::erase_if(tight_, [&](RowId id) { return lines_[id].local; });
  adding_ = scores_;
  for (int candidate = 0; candidate < size; ++candidate) {
    closed_[candidate] = isListed_[candidate] == 0 && freeAt_[candidate] <= moves_ ? 0 : -kInfinity;
  }
  work_ += 2 * size;
}

void Tabu::considerReplacing(Rank rank, Move& best) {
  const int leaving = list_[rank], size = count(candidates_);
  if (freeAt_[leaving] > moves_) return;
  scores_ = adding_;
  loops::addMultiple(scores_.data(), program_.discount.empty() ? 1.0 : program_.discount[rank], ranked_.data(), size);
  if (program_.vectors) loops::addMultiple(scores_.data(), 1, products(leaving).data(), size);
  const auto chargeOwn = [&](double sign) {
    for (const Membership& own : program_.memberships(candidates_[leaving])) {
      if (lines_[own.row].local && lines_[own.row].tightAt == moves_) charge(own.row, rank, sign);
    }
  };
  chargeOwn(-1);
  tally_.place(candidates_[leaving], rank, -1);
  chargeOwn(1);
  for (const RowId id : tight_) charge(id, rank, 1);
  tally_.place(candidates_[leaving], rank);
  const double own = scores_[leaving], greatest = loops::addAndGreatest(scores_.data(), closed_.data(), size);
  work_ += 60 + 0.5 * size + 8 * count(program_.memberships(candidates_[leaving]));
  if (!(greatest - own > best.gain)) return;
  int candidate = random_.below(size);
  while (scores_[candidate] != greatest) candidate = candidate + 1 < size ? candidate + 1 : 0;
  best = {greatest - own, rank, candidate};
  work_ += 0.3 * size;
}

double Tabu::shift(int candidate, Rank rank, double sign) {
  double charged = 0;
  for (const auto [id, coefficient] : onOrder_[candidate]) {
    const double penalty = program_.rows[id].penalty,
                 price = lines_[id].price + (penalty < kInfinity ? penalty : 0.0);
    for (double& sum : tally_.at(id, rank)) {
      charged -= price * tally_.excess(id, sum);
      sum += sign * coefficient;
      charged += price * tally_.excess(id, sum);
      work_ += 2;
    }
    work_ += 4;
  }
  return charged;
}

// Exchanges two ranks' items, and returns what the rows charge for it.
double Tabu::exchange(Rank first, Rank second) {
  double charged = shift(list_[first], first, -1);
  charged += shift(list_[second], second, -1);
  std::swap(list_[first], list_[second]);
  charged += shift(list_[first], first, 1);
  return charged + shift(list_[second], second, 1);
}

void Tabu::considerExchanges(Rank rank, Move& best) {
  if (stillUntil_[list_[rank]] > moves_) return;
  const int offset = random_.below(program_.k);
  for (int step = 0; step < std::min(program_.k, 2 * kRanksAMove); ++step) {
    const Rank other{(offset + step) % program_.k};
    double gain = 0;
    if (!program_.discount.empty()) {
      gain = (program_.discount[rank] - program_.discount[other]) * (ranked_[list_[other]] - ranked_[list_[rank]]);
    }
    const bool mayGain = inTrouble_[rank] != 0 || (rank < other && gain > std::max(best.gain, 0.0));
    if (other == rank || !mayGain || stillUntil_[list_[other]] > moves_) continue;
    gain -= exchange(rank, other);
    exchange(rank, other);
    // An exchange that changes nothing would keep the search from ever replacing an item at a loss.
    if (gain > best.gain && (gain > 0 || (inTrouble_[rank] != 0 && random_.below(4) == 0))) best = {gain, rank, -1, other};
  }
  work_ += 2 * program_.k;
}

void Tabu::apply(const Move& move) {
  if (move.candidate >= 0) {
    const int leaving = list_[move.rank], outside = count(candidates_) - program_.k;
    put(leaving, move.rank, -1);
    put(move.candidate, move.rank, 1);
    freeAt_[leaving] = moves_ + 1 + std::min(outside / 2, 2 + random_.below(5));
    freeAt_[move.candidate] = moves_ + 1 + std::min(program_.k / 3, random_.below(2));
  } else if (move.other >= 0) {
    exchange(move.rank, move.other);
    stillUntil_[list_[move.rank]] = moves_ + 1 + random_.below(3);
  }
  // Exchanges that cost nothing keep the order moving, so that other items come to fit.
  for (int step = 0; step < 4 && ordered_ && program_.discount.empty(); ++step) {
    const Rank first{random_.below(program_.k)}, second{random_.below(program_.k)};
    if (first != second && exchange(first, second) > 1e-9 * std::abs(move.gain)) exchange(first, second);
  }
  ++moves_;
}

void Tabu::search(Incumbent& incumbent, Effort effort, int patience) {
  List list(program_.k);
  for (;;) {
    if (const double objective = review(); objective > best_ + 1e-12 * std::abs(objective)) {
      for (Rank rank{0}; rank < program_.k; ++rank) list[rank] = candidates_[list_[rank]];
      if (!ordered_) program_.sort(list);
      if (objective <= incumbent.objective() || incumbent.offer(list, effort).feasible) best_ = objective;
      if (best_ == objective) gainedAt_ = moves_;
    }
    effort.spend(std::exchange(work_, 0) + 100);
    if (incumbent.settled() || effort.over() || (moves_ - gainedAt_ >= patience && best_ > -kInfinity))
      return;
    Move best;
    scoreAdding();
    const int offset = random_.below(program_.k);
    // The best moves keep to the same few ranks, so now and then some other item is made to leave, and for long.
    const bool forced = moves_ - gainedAt_ > kMovesBeforeForcing && moves_ % kForcingPeriod == 0 && broken_.empty();
    const int leaving = list_[offset];
    for (int step = 0; step < (forced ? 1 : std::min(program_.k, kRanksAMove)); ++step) {
      const Rank rank{(offset + step) % program_.k};
      considerReplacing(rank, best);
      if (ordered_ || !program_.discount.empty()) considerExchanges(rank, best);
    }
    apply(best);
    if (forced && best.candidate >= 0) freeAt_[leaving] += random_.below(2 * kForcingPeriod);
  }
}

}  // namespace curiopt
