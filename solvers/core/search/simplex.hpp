// The bounded dual simplex, on an explicit inverse of the basis.
//
// The leaving variable is chosen by exact steepest edge, and the entering one by the bound-flipping ratio test
// (Koberstein, "The Dual Simplex Method", 2005). Every variable has two finite bounds, so any basis can be made dual
// feasible, and a row can be added at any time.
#pragma once

#include "search/relaxation.hpp"
#include "search/square.hpp"

namespace curiopt {

class Simplex final : public Relaxation {
 public:
  void reset(std::span<const double> costs, std::span<const Item> items) override;
  void start() override;
  void reprice(std::span<const double> costs) override;
  State solve(double cutoff, Effort effort) override;
  void setBounds(int variable, double lower, double upper) override;
  Penalties penalties(std::span<const int> sum, double fraction, Effort effort) override;

 private:
  void admit() override;
  void inherit(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken) override;
  [[nodiscard]] bool isBasic(int variable) const override {
    return position_[variable] < count(basic_) && basic_[position_[variable]] == variable;
  }
  void saveBasis() override;
  void restoreBasis() override;

  // Sets the reduced costs to the costs, a little apart.
  void perturbCosts();
  void priceEquality(int row);
  void locateBasics();
  [[nodiscard]] int leavingPosition() const;
  // The entering variable, or -1. The variables to flip on the way are left in `flips_`.
  int ratioTest(double sign, double excess);
  void flip();
  // change_ = how fast each basic variable falls as this one rises.
  void solveColumn(int variable);
  void pivot(int position, int entering, double sign);

  Square inverse_;  // A row for each basic variable.
  std::vector<int> basic_, position_, flips_;
  std::vector<double> change_, shares_, sorted_, jitters_;
};

}  // namespace curiopt
