// Numbers that look random and are the same on every machine, from Knuth's linear congruential generator.
#pragma once

#include <cstdint>

namespace curiopt {

class Random {
 public:
  int below(int end) {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<int>((state_ >> 32U) * static_cast<std::uint64_t>(end) >> 32U);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace curiopt
