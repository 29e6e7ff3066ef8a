// Among items of equal worth and weight, a list takes the earlier, as far as the rules allow. Candidates come by
// falling relevance and then by id, so that is the more relevant one, and then the lower id.
#pragma once

#include "program/meter.hpp"
#include "program/recheck.hpp"

namespace curiopt {

// The list stays feasible, and no row's excess changes.
void preferEarlier(const Program& program, List& list, Recheck& recheck);

}  // namespace curiopt
