// Each row's best items, in heaps of the keys that top_n.py describes.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "curiopt/data/running.hpp"

namespace curiopt {

// An integer that sorts as (score, precedence). Apart from the sign, a float's bits sort as it does.
inline Int heapKey(float score, Int precedence) {
  const auto bits = std::bit_cast<std::int32_t>(score);
  const Int size = bits & 0x7FFFFFFF;
  return (bits >= 0 ? size : -size) << 32 | precedence;
}

// The greatest keys that were offered, with the least of them at the root.
class Heap {
 public:
  explicit Heap(Array<Int> keys) : keys_(keys) { settle(); }

  [[nodiscard]] float least() const { return least_; }
  // False for most scores that cannot enter, at the cost of one comparison.
  [[nodiscard]] bool mayTake(float score) const { return !(score < least_); }

  void offer(float score, Int precedence) {
    const Int key = heapKey(score, precedence);
    if (key <= keys_[0]) return;
    Int at = 0;
    for (Int child = 1; child < keys_.size(); at = child, child = 2 * child + 1) {
      child += child + 1 < keys_.size() && keys_[child + 1] < keys_[child] ? 1 : 0;
      if (keys_[child] >= key) break;
      keys_[at] = keys_[child];
    }
    keys_[at] = key;
    settle();
  }

 private:
  void settle() {
    const Int high = keys_[0] >> 32;
    const auto size = std::bit_cast<float>(static_cast<std::int32_t>(std::abs(high)));
    least_ = keys_[0] == std::numeric_limits<Int>::min() ? -std::numeric_limits<float>::infinity()
             : high < 0                                  ? -size
                                                         : size;
  }

  Array<Int> keys_;
  float least_ = 0;
};

inline void offerRows(Matrix<const float> scores, Ints precedence, Matrix<Int> heaps) {
  for (Int row = 0; row < heaps.height(); ++row) {
    const Singles own = scores[row];
    Heap heap(heaps[row]);
    for (Int item = 0; item < own.size(); ++item) {
      if (heap.mayTake(own[item])) heap.offer(own[item], precedence[item]);
    }
  }
}

// The cells of a sparse matrix that are not empty.
struct Pattern {
  Ints starts;
  Codes columns;

  Codes operator[](Int row) const { return columns.part(starts, row); }
};

// An item with no entry in a row scores `others[item]`, which must not rise along `byPopularity`.
inline void offerEntries(const Pattern& entries, Singles scores, Singles others, const Pattern& barred,
                         Ints byPopularity, Ints precedence, Matrix<Int> heaps) {
  std::vector<Int> lastRows(precedence.size(), -1);
  const Array<Int> doneInRow(lastRows);
  for (Int row = 0; row < heaps.height(); ++row) {
    Heap heap(heaps[row]);
    for (const Code item : barred[row]) doneInRow[item] = row;
    for (Int entry = entries.starts[row]; entry < entries.starts[row + 1]; ++entry) {
      const Code item = entries.columns[entry];
      if (doneInRow[item] != row && heap.mayTake(scores[entry])) heap.offer(scores[entry], precedence[item]);
      doneInRow[item] = row;
    }
    for (const Int item : byPopularity) {
      if (heapKey(others[item], precedence[item]) < heaps[row][0]) break;
      if (doneInRow[item] != row) heap.offer(others[item], precedence[item]);
    }
  }
}

}  // namespace curiopt
