// Which candidates are in some groups, at a cost that does not depend on the size of their table.
#pragma once

#include <algorithm>

#include "curiopt/data/arrays.hpp"

namespace curiopt {

// Sets `found` for each of the `rows` that is in a `wanted` group; those rise. `spans` and `numbers` are those of
// `NamedGroups`, and row -1 is the last.
inline void markMembers(Matrix<const Int> spans, Codes numbers, Ints rows, Codes wanted, Array<bool> found) {
  for (Int n = 0; n < rows.size(); ++n) {
    const Ints span = spans[rows[n] < 0 ? spans.height() - 1 : rows[n]];
    for (const Code group : numbers.slice(span[0], span[1])) {
      if (std::ranges::binary_search(wanted, group)) found[n] = true;
    }
  }
}

}  // namespace curiopt
