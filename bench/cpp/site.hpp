// Where a case runs, and what can be reached there.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kplane/kplane.hpp"

namespace kplane::bench {

/// Measured, for each second.
struct Peaks {
  double single_flops;
  double double_flops;
  double bytes;  // read and written by a copy that is larger than the caches
};

/// So many threads, or for 0 the first GPU.
struct Site {
  int threads;

  bool gpu() const { return threads == 0; }
  Placement where() const { return {gpu() ? 0 : -1}; }
  const Peaks& peaks() const;
};

Peaks host_peaks(int threads);

#ifdef KPLANE_HAS_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

// These exist only with CUDA.
Peaks gpu_peaks();
std::shared_ptr<void> copy_to_gpu(std::span<const std::byte> bytes);
void wait_for_gpu();

}  // namespace kplane::bench
