// A vector for each item, of which every listed pair costs twice the inner product.
//
// A vector has `width` dense entries and then any number of sparse ones, as tags give. No matrix of all the
// products is ever made: a product is taken between one item and a dense sum of others.
#pragma once

#include <span>
#include <vector>

#include "program/index.hpp"
#include "program/loops.hpp"

namespace curiopt {

struct Vectors {
  struct Entry {
    int axis;
    double value;
  };

  int width = 0;
  int axes = 0;  // Dense and sparse together.
  std::vector<double> dense;
  std::vector<int> starts;  // Of each item's sparse entries, and the end of the last.
  std::vector<Entry> sparse;

  [[nodiscard]] std::span<const Entry> sparseOf(Item item) const {
    return {sparse.data() + starts[item], sparse.data() + starts[item + 1]};
  }

  [[nodiscard]] const double* denseOf(Item item) const { return dense.data() + std::ptrdiff_t{item} * width; }

  // sum += factor * the item's vector
  void add(Item item, double factor, std::span<double> sum) const {
    loops::addMultiple(sum.data(), factor, denseOf(item), width);
    for (const auto [axis, value] : sparseOf(item)) sum[axis] += factor * value;
  }

  [[nodiscard]] double dot(Item item, std::span<const double> sum) const {
    double total = width > 0 ? loops::dot(denseOf(item), sum.data(), width) : 0.0;
    for (const auto [axis, value] : sparseOf(item)) total += value * sum[axis];
    return total;
  }

  [[nodiscard]] double square(Item item) const {
    double total = loops::dot(denseOf(item), denseOf(item), width);
    for (const Entry& entry : sparseOf(item)) total += entry.value * entry.value;
    return total;
  }

  // About what one `add` or `dot` costs.
  [[nodiscard]] double work() const { return 4 + 0.15 * width + static_cast<double>(sparse.size()) / count(starts); }

  // The sum of the inner products over all ordered pairs of the list.
  [[nodiscard]] double pairCost(std::span<const Item> list) const {
    std::vector<double> before(axes);
    double total = 0;
    for (const Item item : list) {
      total += 2 * dot(item, before);
      add(item, 1, before);
    }
    return total;
  }
};

}  // namespace curiopt
