#pragma once

#include "kplane/runtime.hpp"

namespace kplane {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// a mod n, in [0, n) for negative a too. Most calls need no division.
constexpr Index wrap(Index a, Index n) {
  if (a < -n || a >= n) a %= n;
  return a < 0 ? a + n : a;
}

}  // namespace kplane
