// The dual active-set method, for the objective with pairs.
//
// On a list y * y = y, so the cost of pairs is y' G y less its diagonal, with G the Gram matrix of the vectors
// (Hammer and Rubin, 1970). With the diagonal in the costs, cost @ y - y' G y is concave. There may then be more
// basic variables than rows. They and the multipliers u solve the Karush-Kuhn-Tucker system
//
//     [ 2G  A' ] [ x ]   [ cost   ]
//     [ A   0  ] [ u ] = [ limits ]
//
// whose inverse is kept. A basic variable that is out of bounds *drives*: its reduced cost moves away from 0 until it
// is back at its bound, and each variable whose reduced cost reaches 0 on the way enters (Goldfarb and Idnani, 1983).
// One that would make the system singular is exchanged for the driver, as in the dual simplex.
//
// A concave function lies under each of its tangents, so for any point z
//
//     cost @ y - y' G y  <=  z' G z + (cost - 2 G z) @ y
//
// and the safe bound of that linear function is true. A row of G is computed only when its item first counts.
#pragma once

#include "program/vectors.hpp"
#include "search/relaxation.hpp"
#include "search/square.hpp"

namespace curiopt {

class ActiveSet final : public Relaxation {
 public:
  // For lists of k of these items, which must outlast the use.
  void use(const Vectors& vectors, int k) {
    vectors_ = &vectors;
    k_ = k;
  }

  void reset(std::span<const double> costs, std::span<const Item> items) override;
  void start() override;
  void reprice(std::span<const double> costs) override;
  State solve(double cutoff, Effort effort) override;
  void setBounds(int variable, double lower, double upper) override;
  Penalties penalties(std::span<const int> sum, double fraction, Effort effort) override;
  [[nodiscard]] double gainFromFractions() const override;
  double bound(Effort effort) override;

 private:
  void admit() override;
  void inherit(const Relaxation& parent, std::span<const int> kept, std::span<const int> taken) override;
  [[nodiscard]] bool isBasic(int variable) const override {
    return position_[variable] < count(members_) && members_[position_[variable]] == variable;
  }
  void saveBasis() override;
  void restoreBasis() override;

  void forgetProducts();
  // Row `variable` of 2G.
  const double* products(int variable);
  // tangent_ = cost - 2 G z, for z the point x within the bounds. Returns z' G z.
  double setTangent();
  void locateMembers();
  void addSlackAndRow(int row);
  // rate_ = how fast the reduced costs rise as the member's does.
  void setRates(int position);
  // border_ = the inverse times the variable's column of the system. Returns the curvature along that direction.
  double solveBorder(int variable);
  void enter(int variable, double curvature);
  void leave(int position, bool atUpper);
  void exchange(int position, int variable, double curvature, bool atUpper);
  // Moves a nonbasic variable along a direction without curvature, which changes no reduced cost.
  void slide(int variable, double move);
  [[nodiscard]] int nextDriver() const;

  const Vectors* vectors_ = nullptr;
  int k_ = 0;
  double longest_ = 0;  // The greatest squared length of a vector.
  double work_ = 0;     // Not yet reported.
  std::vector<Item> items_;
  std::vector<int> slotOf_;  // For each binary, which row of `products_` is its own, or -1.
  std::vector<std::vector<double>> products_;
  int slots_ = 0;

  Square inverse_;
  std::vector<int> members_;  // A variable, or ~row.
  std::vector<int> position_, rowPosition_;
  int driver_ = -1;
  std::vector<double> border_, line_, shares_, curved_, tangent_, sum_;
  std::vector<loops::Multiple> gram_;
};

}  // namespace curiopt
