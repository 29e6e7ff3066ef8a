// How a loop runs: open to Ctrl-C, and on the processor's vector instructions.
#pragma once

#include "curiopt/data/arrays.hpp"

namespace curiopt {

// Throws if a signal's handler does. The bindings define it.
void allowInterrupt();

// Lets Ctrl-C through after so many steps of a loop, of at most a few cache misses each.
class Pacer {
 public:
  void spend(Int steps) {
    spent_ += steps;
    if (spent_ < kStepsPerPause) return;
    spent_ = 0;
    allowInterrupt();
  }

 private:
  static constexpr Int kStepsPerPause = Int{1} << 23;
  Int spent_ = 0;
};

// Runs the task with AVX2 where there is any. Nothing is fused or reordered, so the result is the same either way.
#if defined(__x86_64__) && defined(__GNUC__)
[[gnu::target("avx2"), gnu::flatten]] auto withAvx2(const auto& task) { return task(); }
auto vectorised(const auto& task) { return __builtin_cpu_supports("avx2") ? withAvx2(task) : task(); }
#else
auto vectorised(const auto& task) { return task(); }
#endif

// Starts to bring a cache line near, without waiting for it.
inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

}  // namespace curiopt
