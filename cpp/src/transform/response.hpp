// The real multiplier of a view's spectrum.
#pragma once

#include <cstdint>

#include "kplane/runtime.hpp"

namespace kplane {

/// It covers k ≥ 0 on axis 0 and whole periods on the others, and includes the scale of the inverse
/// FFT and the count of mirrored frequencies.
template <class T>
struct Response {
  const T* values = nullptr;
  /// If set, entry i is also multiplied by gains[directions[i]].
  const T* gains = nullptr;
  const std::uint16_t* directions = nullptr;
  /// Whether each gain is a row of kResponseBlock, for as many views.
  bool across_views = false;
};

/// The lines along the last axis are stored in interleaved blocks, as kernels read them.
constexpr Index kResponseBlock = 16;

/// The entry for frequency k on one of those lines. A single axis has just k.
constexpr Index response_entry(Index line, Index k, Index period) {
  return (line / kResponseBlock * period + k) * kResponseBlock + line % kResponseBlock;
}

}  // namespace kplane
