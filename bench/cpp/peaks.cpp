// The host's peaks: independent multiply-adds in the registers that kplane uses, and a large copy.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "site.hpp"

namespace kplane::bench {
namespace {

constexpr int kChains = 12;  // enough to hide the latency of two units, and fit in 16 registers
constexpr int kSteps = 4'000'000;

template <int kBytes>
struct Floats {
  typedef float Register __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using)
};

template <int kBytes>
[[gnu::always_inline]] inline double multiply_add() {
  using Register = typename Floats<kBytes>::Register;
  const volatile float seed = 0.5;  // which the compiler cannot fold
  Register chains[kChains], factor = Register{} + seed, total{};
  for (int k = 0; k < kChains; ++k) chains[k] = factor + float(k);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Register& chain : chains) chain = chain * factor + factor;
  }
  for (const Register& chain : chains) total += chain;
  std::array<float, kBytes / sizeof(float)> lanes;
  std::memcpy(lanes.data(), &total, kBytes);
  benchmark::DoNotOptimize(lanes);
  return 2.0 * kChains * kSteps * kBytes / sizeof(float);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] double multiply_add_avx512() { return multiply_add<64>(); }
[[gnu::target("avx2,fma")]] double multiply_add_avx2() { return multiply_add<32>(); }
#endif

/// Returns the operations that it did.
double arithmetic() {
#ifdef __x86_64__
  if (active_isa() == "avx512") return multiply_add_avx512();
  if (active_isa() == "avx2") return multiply_add_avx2();
#endif
  return multiply_add<16>();
}

/// The best rate of several rounds, where work(thread) returns how much it did.
double best_rate(int threads, const std::function<double(int)>& work) {
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    std::vector<double> done(threads);
    const auto start = std::chrono::steady_clock::now();
    {
      std::vector<std::jthread> team(threads);
      for (int k = 0; k < threads; ++k) team[k] = std::jthread([&, k] { done[k] = work(k); });
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, threads * done[0] / time.count());
  }
  return best;
}

}  // namespace

Peaks host_peaks(int threads) {
  const std::size_t share = (std::size_t{512} << 20) / threads;
  std::vector<char> from(share * threads, 1), to(from);
  const double flops = best_rate(threads, [](int /*thread*/) { return arithmetic(); });
  const double bytes = best_rate(threads, [&](int k) {
    std::memcpy(&to[k * share], &from[k * share], share);
    return 2.0 * double(share);
  });
  // A register holds half as many doubles.
  return {flops, flops / 2, bytes};
}

const Peaks& Site::peaks() const {
  static std::map<int, Peaks> known;
  if constexpr (kHasCuda) {
    if (gpu() && !known.contains(0)) known[0] = gpu_peaks();
  }
  if (!known.contains(threads)) known[threads] = host_peaks(threads);
  return known[threads];
}

}  // namespace kplane::bench
