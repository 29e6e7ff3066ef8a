// Each item's nearest items by co-occurrence, without an items-by-items matrix.
#pragma once

#include <utility>

#include "curiopt/models/top_n.hpp"

namespace curiopt {

// A heap for each item from `first` on. Items are numbered by their precedence, and `root` is each one's sqrt(N_i).
inline void offerNeighbours(Pattern itemsOf, Pattern historiesOf, Singles root, float shrinkage, Code first,
                            Matrix<Int> heaps) {
  // `shared` counts N_ij, and is all zeros between items. `met` lists where it is not, and has room for one more
  // history.
  std::vector<std::uint32_t> counts(root.size());
  std::vector<Code> met(2 * root.size());
  const Array<std::uint32_t> shared(counts);
  Pacer pacer;
  for (Int item = first; item < first + heaps.height(); ++item) {
    Int count = 0;
    for (const Code history : historiesOf[item]) {
      const Codes others = itemsOf[history];
      require(count + others.size() <= std::ssize(met));
#pragma GCC unroll 4
      for (const Code other : others) {
        met[count] = other;
        count += shared[other]++ == 0 ? 1 : 0;
      }
      pacer.spend(others.size() / 4);
    }
    shared[item] = 0;
    const float own = root[item];
    Heap heap(heaps[item - first]);
    for (const Code other : Codes(met).slice(0, count)) {
      const auto both = static_cast<float>(std::exchange(counts[other], 0));
      const float scale = own * root.begin()[other] + shrinkage;
      // Most fall short by more than any rounding, which takes no division to see.
      if (both >= 0.999F * heap.least() * scale && both > 0) heap.offer(both / scale, other);
    }
  }
}

}  // namespace curiopt
