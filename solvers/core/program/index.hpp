// The numbers that name an item, a row and a rank. Each is a type of its own, so that none is passed for another.
#pragma once

#include <concepts>
#include <limits>
#include <utility>
#include <vector>

namespace curiopt {

template <class Tag>
class Index {
 public:
  Index() = default;
  constexpr explicit Index(std::integral auto value) : value_(static_cast<int>(value)) {}
  constexpr operator int() const { return value_; }  // NOLINT(google-explicit-constructor): it indexes arrays.
  constexpr Index& operator++() {
    ++value_;
    return *this;
  }

 private:
  int value_;
};

using Item = Index<struct ItemTag>;
using RowId = Index<struct RowTag>;
using Rank = Index<struct RankTag>;  // From 0.

// Items in the order of their ranks.
using List = std::vector<Item>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

constexpr int count(const auto& container) { return static_cast<int>(container.size()); }

}  // namespace curiopt
