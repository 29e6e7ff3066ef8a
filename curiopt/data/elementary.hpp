// The exponential and the logarithm, to a few units in the last place. The C library's differ between machines.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

namespace curiopt {

// 2^(step / 64), by Taylor's series.
inline constexpr std::array<double, 64> kPowers = [] {
  std::array<double, 64> powers{};
  for (int step = 0; step < 64; ++step) {
    for (int term = 20; term > 0; --term) powers[step] = 1 + powers[step] * (step * std::numbers::ln2 / 64) / term;
  }
  return powers;
}();

// Of x up to 700; it is 0 below -700. It is a whole power of 2^(1/64), times a Taylor polynomial in the rest.
constexpr double exponential(double x) {
  // ln 2 in two parts, of which the first is so short that its multiples are exact.
  constexpr double kHigh = 0x1.62e42feep-1, kLow = 0x1.a39ef35793c76p-33;
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest whole number in the low bits.
  if (x < -700) return 0;
  const double rounded = x * (64 / std::numbers::ln2) + kRounder, steps = rounded - kRounder;
  const auto bits = std::bit_cast<std::uint64_t>(rounded);
  const double rest = x - steps * (kHigh / 64) - steps * (kLow / 64), square = rest * rest;
  const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(kPowers[bits % 64]) + (bits / 64 << 52));
  return power +
         power * (rest + square * (0.5 + rest * (1.0 / 6)) + square * square * (1.0 / 24 + rest * (1.0 / 120)));
}

// Of a positive, normal number. It is a power of 2, times an m near 1 with ln m = 2 atanh((m - 1) / (m + 1)).
inline double logarithm(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const auto power = static_cast<int>((bits - std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2)) >> 32) >> 20;
  const auto m = std::bit_cast<double>(bits - (static_cast<std::uint64_t>(power) << 52));
  const double s = (m - 1) / (m + 1), square = s * s, fourth = square * square;
  double even = 0, odd = 0;
  for (int term = 17; term > 0; term -= 4) {
    even = even * fourth + 1.0 / term;
    odd = odd * fourth + 1.0 / (term + 2);
  }
  return static_cast<double>(power) * std::numbers::ln2 + 2 * s * (even + odd * square);
}

}  // namespace curiopt
