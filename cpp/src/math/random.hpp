// The counter-based random stream: Philox4x64-10 (Salmon, Moraes, Dror and Shaw, 2011).
#pragma once

#include <cstdint>

#include "math/portable.hpp"

namespace kplane::math {

struct RandomBlock {
  std::uint64_t words[4];
};

/// The block with counter (position, stream, 0, 0) under the key (seed, 0).
KPLANE_FORMULA RandomBlock philox(std::uint64_t seed, std::uint64_t stream,
                                  std::uint64_t position) {
  using Word = std::uint64_t;
  Word c0 = position, c1 = stream, c2 = 0, c3 = 0;
  Word key0 = seed, key1 = 0;
  for (int round = 0; round < 10; ++round) {
    const __uint128_t first = __uint128_t{0xD2E7470EE14C6C93} * c0;
    const __uint128_t second = __uint128_t{0xCA5A826395121157} * c2;
    c0 = Word(second >> 64) ^ c1 ^ key0;
    c1 = Word(second);
    c2 = Word(first >> 64) ^ c3 ^ key1;
    c3 = Word(first);
    key0 += 0x9E3779B97F4A7C15;
    key1 += 0xBB67AE8584CAA73B;
  }
  return {{c0, c1, c2, c3}};
}

/// A uniform number strictly between 0 and 1.
KPLANE_FORMULA double open_uniform(std::uint64_t word) {
  return (double(std::int64_t(word >> 12)) + 0.5) * 0x1p-52;
}

/// The point this many turns round the unit circle. SIMD types bring their own.
KPLANE_FORMULA void on_circle(double turns, double& x, double& y) {
  x = std::cos(2 * kPi * turns), y = std::sin(2 * kPi * turns);
}

/// Turns two uniform numbers into two standard normal ones, in place (Box and Muller).
template <class V>
KPLANE_FORMULA void uniform_to_normal(V& first, V& second) {
  using std::log, std::sqrt;
  const V radius = sqrt(V(-2) * log(first));
  on_circle(V(second), first, second);
  first *= radius, second *= radius;
}

}  // namespace kplane::math
