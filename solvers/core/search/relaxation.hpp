// The continuous relaxation of a node: variables in a box, the rows that have been needed so far, and a bound that
// is safe against rounding. `Simplex` solves it where the objective is linear, and `ActiveSet` where it has pairs.
//
// Nothing is taken from either on trust but multipliers. For any multipliers u, however they were found, every x
// with A x = limits, slacks included, has
//
//     cost @ x  =  u @ limits + (cost - u A) @ x
//
// and the right side is greatest with each variable at one of its bounds. `bound` computes that from the rows
// themselves, and adds the most that rounding can have taken from it (Neumaier and Shcherbina, "Safe bounds in
// linear and mixed-integer linear programming", 2004). With no costs, a value below 0 proves that there is no x.
// So drift or cycling in a method can cost time, but never a proof.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "program/index.hpp"
#include "program/loops.hpp"
#include "program/meter.hpp"

namespace curiopt {

struct Summand {
  int variable;
  double coefficient;
};

// The sum of the summands is at most the limit, plus what its steps of excess allow.
struct Inequality {
  // The row may be exceeded by up to `length`, at this cost and this use of its level for each unit.
  struct Step {
    double length, cost, use;
  };

  std::vector<Summand> summands;
  std::vector<Step> steps;
  double limit = 0;
  std::int64_t key = -1;  // Says which row of the program this is, if any.
  int level = -1;
  bool exact = true;  // Its coefficients and its limit are whole numbers.
  bool equality = false;

  void clear() {
    summands.clear();
    steps.clear();
    key = level = -1;
    exact = true;
    equality = false;
  }
};

class Relaxation {
 public:
  enum class State : char { Solved, CutOff, Infeasible, Paused, Failed };

  // How far a variable may pass its bound, on rows scaled to coefficients of at most 1.
  static constexpr double kFeasibility = 1e-10;
  // A smaller pivot would cost the inverse over half of its digits.
  static constexpr double kLeastPivot = 1e-9;
  // The inverse is dense. A row that finds no room is kept by branching.
  static constexpr int kMostRows = 1000;

  // What lowering and raising a sum to the next whole number would cost, at least roughly.
  struct Penalties {
    double down, up;
  };

  // A variable that measures a row's excess, and what one unit of it uses of its level's allowance.
  struct Use {
    int variable, level;
    double amount;
  };

  Relaxation() = default;
  Relaxation(const Relaxation&) = delete;
  Relaxation& operator=(const Relaxation&) = delete;
  virtual ~Relaxation() = default;

  // Binary variables with these costs, each a way to list one of `items`, and no rows. Add the equalities, which must
  // share no variable and have coefficients of 1, and then call `start`.
  virtual void reset(std::span<const double> costs, std::span<const Item> items);
  // The parent on its binaries `kept` alone, with those `taken` at 1, and without the rows that are slack.
  void restrict(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken);
  // Returns the row's slack, or -1 if there is no room.
  int add(const Inequality& row);
  // Begins afresh, with the rows and bounds as they are.
  virtual void start() = 0;
  // Gives the binaries other costs.
  virtual void reprice(std::span<const double> costs) = 0;
  // Stops early once the objective is at most `cutoff`.
  virtual State solve(double cutoff, Effort effort) = 0;
  virtual void setBounds(int variable, double lower, double upper) = 0;
  virtual Penalties penalties(std::span<const int> sum, double fraction, Effort effort) = 0;
  // How much of the bound is owed to fractions alone, in the objective itself.
  [[nodiscard]] virtual double gainFromFractions() const { return 0; }

  // A true bound, whatever state the method is in. It also sets the margins.
  virtual double bound(Effort effort);
  // Whether the ray that `solve` found proves that there is no solution.
  bool provesInfeasible(Effort effort);
  // A solution in which a binary is not where its margin favours is below the bound by the margin's size.
  [[nodiscard]] double margin(int variable) const { return margin_[variable]; }
  [[nodiscard]] bool restsAtFavoured(int variable) const { return direction_[variable] * margin_[variable] < 0; }
  // Fixes such a variable where it is.
  void hold(int variable) {
    lower_[variable] = upper_[variable] = x_[variable];
    direction_[variable] = 0;
  }

  // Nodes are saved on a stack. Rows added since are dropped on restoring.
  void save();
  void restore();
  void discard();
  [[nodiscard]] std::size_t savedBytes() const { return top_ * sizeof(double); }

  // The binaries that are above 0, in a buffer that the next call reuses.
  std::span<const int> support();
  [[nodiscard]] int binaries() const { return binaries_; }
  [[nodiscard]] int rows() const { return count(lines_); }
  [[nodiscard]] double x(int variable) const { return x_[variable]; }
  [[nodiscard]] double cost(int variable) const { return cost_[variable]; }
  [[nodiscard]] double lower(int variable) const { return lower_[variable]; }
  [[nodiscard]] double upper(int variable) const { return upper_[variable]; }
  [[nodiscard]] std::span<const Use> uses() const { return uses_; }
  [[nodiscard]] bool holds(std::int64_t key) const;
  // The multiplier of the row with this key, in the row's own units.
  [[nodiscard]] double price(std::int64_t key) const;
  // The coefficients of a row that binds and is no mere count, or nothing.
  [[nodiscard]] std::span<const double> bindingWeights(int row) const;

 protected:
  struct Line {
    double limit, scale;
    int slack;       // Its variables of excess follow this one.
    int begin, end;  // Of its sparse entries.
    int dense;       // Its place among the dense rows, or -1.
    bool exact, equality;
  };

  struct SparseEntry {
    int variable, row, next;  // `next` is the variable's entry before this one, or -1.
    double coefficient;
  };

  struct Coefficient {
    int row;
    double value;
  };

  // Takes the last row into the basis, with its slack.
  virtual void admit() = 0;
  // Takes over the parent's basis. `variableIn_` and `rowIn_` say where its variables and rows went, or hold -1.
  virtual void inherit(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken) = 0;
  [[nodiscard]] virtual bool isBasic(int variable) const = 0;
  virtual void saveBasis() = 0;
  virtual void restoreBasis() = 0;

  // rate_ = shares @ A. Returns the work.
  double combine(const double* shares);
  // The variable's entries, in a buffer that the next call reuses.
  std::span<const Coefficient> column(int variable);
  // A row's coefficients of all variables, in rate_.
  void spread(int row);
  // The row's limit less its sum at x, the slack aside.
  double slackOf(int row);
  // The safe value of these multipliers for these costs.
  double safeValue(const double* multipliers, const double* costs, double constant, Effort effort);
  // The variable whose reduced cost reaches 0 first, after `loops::ratios`, or -1.
  [[nodiscard]] int firstToBlock() const;
  void rest(int variable, bool atUpper) {
    const double lower = lower_[variable], upper = upper_[variable], way = atUpper ? -1 : 1;
    x_[variable] = atUpper ? upper : lower;
    direction_[variable] = lower == upper ? 0 : way;
  }
  [[nodiscard]] loops::Moving moving() const { return {reduced_.data(), rate_.data(), direction_.data(), width()}; }
  [[nodiscard]] int width() const { return loops::padded(variables_); }
  [[nodiscard]] double violation(int variable) const {
    return std::max(x_[variable] - upper_[variable], lower_[variable] - x_[variable]);
  }
  [[nodiscard]] std::span<const SparseEntry> sparseOf(const Line& line) const {
    return {entries_.data() + line.begin, entries_.data() + line.end};
  }
  [[nodiscard]] const double* denseOf(const Line& line) const {
    return dense_.data() + std::ptrdiff_t{line.dense} * stride_;
  }
  void push(const double* values, int size);
  void pop(double* values, int size);

  // The binaries, padded to `stride_`, and then each row's slack and variables of excess.
  int binaries_ = 0, stride_ = 0, variables_ = 0;
  std::vector<double> cost_, lower_, upper_, x_, reduced_, margin_;
  std::vector<double> direction_;  // The way that a variable can move: 1, -1, or 0 if it is basic or fixed.
  std::vector<double> rate_, steps_, blocks_;
  std::vector<Line> lines_;
  std::vector<double> dual_, ray_;
  std::vector<int> variableIn_, rowIn_;
  double constant_ = 0;
  double objective_ = 0;  // The method's own reckoning of the bound.

 private:
  struct Saved {
    std::size_t top;
    int variables, rows;
    double objective;
  };

  void clear(int binaries);
  int addVariable(double cost, double upper);
  void reserve(int variables);
  Line& openLine(std::int64_t key, bool dense);
  void write(Line& line, int variable, double coefficient);
  [[nodiscard]] bool isSlack(int row) const;
  void copyLine(const Relaxation& parent, int row, std::span<const int> kept, std::span<const int> taken);

  std::vector<std::int64_t> keys_;
  std::vector<double> dense_, zeros_, stack_;
  std::vector<int> denseRows_, lastEntry_, support_;
  std::vector<SparseEntry> entries_;
  std::vector<Use> uses_;
  std::vector<Saved> saved_;
  std::size_t top_ = 0;
  std::vector<loops::Multiple> multiples_;
  std::vector<Coefficient> column_;
};

}  // namespace curiopt
