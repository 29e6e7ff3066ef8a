// Tabu search over lists (Glover, 1989): replace an item, or exchange two ranks, by the best move that is not tabu.
//
// The list may break rows. Each has a price for its excess, which rises while the row is broken and falls while the
// list is feasible, so the search keeps crossing the limits near which the best lists lie (Morris, 1993).
//
// Its random numbers are its own and its effort is counted in work, so it finds the same lists on every machine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "heuristics/tally.hpp"
#include "program/incumbent.hpp"
#include "heuristics/random.hpp"

namespace curiopt {

class Tabu {
 public:
  // It starts from these items, made up to k if they are fewer, and draws on those of greatest `promise`.
  Tabu(const Program& program, List start, std::span<const double> promise, Effort effort);
  // Goes on until the effort is spent, the incumbent is settled, or so many moves in a row have not improved it.
  void search(Incumbent& incumbent, Effort effort, int patience);
  [[nodiscard]] double best() const { return best_; }

 private:
  struct Move {
    double gain = -kInfinity;
    Rank rank{-1};
    int candidate = -1;  // It takes the rank,
    Rank other{-1};      // or the two ranks exchange their items.
  };

  // A row's coefficients of the candidates.
  struct Line {
    std::vector<int> members;  // Empty if the row is dense.
    std::vector<double> coefficients;
    double reach = 0;  // The most that one replacement adds to its sum.
    double price = 0, leastPrice = 0;
    int listed = 0;  // Its members in the list.
    bool local = false;  // It is on the whole list, and most items can leave without changing its sum.
    std::int64_t tightAt = -1;  // The last move that could break it.
  };

  void chooseCandidates(const List& start, std::span<const double> promise);
  void drawLines();
  const std::vector<double>& products(int candidate);
  void put(int candidate, Rank rank, double sign);
  void reprice();
  // Finds the rows that a move could break, and prices those that are broken. Returns the objective, if feasible.
  double review();
  void charge(RowId id, Rank rank, double sign);
  // Scores each candidate for all that is the same whichever item leaves.
  void scoreAdding();
  void considerReplacing(Rank rank, Move& best);
  // What the rows on order charge for adding the item, or with a sign of -1 give back.
  double shift(int candidate, Rank rank, double sign);
  double exchange(Rank first, Rank second);
  void considerExchanges(Rank rank, Move& best);
  void apply(const Move& move);

  const Program& program_;
  Tally tally_;
  bool ordered_;
  List candidates_;
  std::vector<double> ranked_, flat_, pairCosts_, adding_, scores_;
  std::vector<double> closed_;  // Minus infinity for a candidate that may not enter, and otherwise 0.
  std::vector<std::vector<double>> products_;
  std::vector<std::vector<Membership>> onOrder_;
  std::vector<Line> lines_;
  std::vector<RowId> live_, tight_, broken_;
  std::vector<int> list_;
  std::vector<char> inTrouble_;                    // For each rank, whether it counts in a broken row on order.
  std::vector<std::int64_t> freeAt_, stillUntil_;  // When a candidate may enter or leave, and when change its rank.
  std::vector<char> isListed_;
  std::vector<double> used_;
  std::int64_t moves_ = 0, gainedAt_ = 0;
  int infeasibleFor_ = 0;
  Random random_;
  double best_ = -kInfinity, work_ = 0;
};

}  // namespace curiopt
