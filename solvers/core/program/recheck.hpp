// The definition of a feasible list and of its objective. Every answer passes through here, whoever found it, and
// nothing here is shared with a search.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "program/program.hpp"

namespace curiopt {

// A sum may pass its limit by this share of its terms' magnitudes, so that 0.1 + 0.2 fits 0.3. Each term is off by
// 1e-16 of itself as stored, so this leaves room for thousands of operations on each beforehand.
inline constexpr double kTolerance = 1e-12;
// A level's excesses may pass its allowance by this many items, since the allowance is such a sum itself.
inline constexpr double kAllowanceTolerance = 1e-11;
// A list is optimal if its gap is at most this.
inline constexpr double kOptimalGap = 1e-9;

struct Excess {
  RowId row;
  double amount;  // Over all its windows, if it has any.
  bool breaks;    // The row is hard, or its level is over its allowance.
};

struct Assessment {
  bool complete = false;  // The list has k different items. If not, nothing else is known.
  bool feasible = false;
  double objective = kNaN;
  double magnitude = kNaN;  // The objective with every item's worth taken as positive, and no less than its size.
  std::vector<Excess> excesses;
};

class Recheck {
 public:
  // The result lasts until the next call.
  const Assessment& assess(const Program& program, std::span<const Item> list);

 private:
  // A sum that keeps what rounding drops (Knuth's two-sum).
  struct Sum {
    double rounded = 0, error = 0, magnitude = 0;
    void add(double term);
    [[nodiscard]] double total() const { return rounded + error; }
  };

  struct Place {
    RowId row;
    Rank rank;
  };

  bool isComplete(const Program& program, std::span<const Item> list);
  void findExcesses(const Program& program, std::span<const Item> list);

  Assessment assessment_;
  std::vector<Sum> sums_;
  std::vector<Place> inWindows_;
  std::vector<char> listed_;
};

enum class Status : char { Optimal, Feasible, Infeasible, Unknown };

struct Solution {
  Status status = Status::Unknown;
  List list;
  double objective = kNaN;
  double bound = kInfinity;
  double gap = kNaN;
  double multiplier = kNaN;  // The budget's price.
  double magnitude = kNaN;

  [[nodiscard]] bool found() const { return status <= Status::Feasible; }
};

// A list was handed in that fails the recheck.
struct InvalidList : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What a list, or the lack of one, and a bound amount to. Throws InvalidList unless the list is feasible.
Solution conclude(const Program& program, Recheck& recheck, std::optional<List> list, double bound);

}  // namespace curiopt
