// The GPU's memory, and its peaks.
#include <algorithm>
#include <chrono>

#include "site.hpp"

namespace kplane::bench {
namespace {

constexpr int kChains = 8, kSteps = 4096, kBlocks = 8192, kThreads = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

template <class T>
__global__ void multiply_add(T factor, T* totals) {
  T chains[kChains], total = 0;
  for (int k = 0; k < kChains; ++k) chains[k] = T(threadIdx.x + k);
#pragma unroll 32
  for (int step = 0; step < kSteps; ++step) {
    for (T& chain : chains) chain = chain * factor + factor;
  }
  for (T chain : chains) total += chain;
  totals[blockIdx.x * kThreads + threadIdx.x] = total;
}

double best_rate(double amount, const std::function<void()>& queue) {
  double best = 0;
  for (int round = 0; round < 10; ++round) {
    const auto start = std::chrono::steady_clock::now();
    queue();
    wait_for_gpu();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, amount / time.count());
  }
  return best;
}

template <class T>
double flops(void* totals) {
  return best_rate(2.0 * kChains * kSteps * kBlocks * kThreads,
                   [=] { multiply_add<<<kBlocks, kThreads>>>(T(0.5), static_cast<T*>(totals)); });
}

}  // namespace

Peaks gpu_peaks() {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  const auto from = allocate(kBytes), to = allocate(kBytes);
  const auto copy = [&] { check(cudaMemcpy(to.get(), from.get(), kBytes, cudaMemcpyDefault)); };
  return {flops<float>(to.get()), flops<double>(to.get()), best_rate(2.0 * kBytes, copy)};
}

std::shared_ptr<void> copy_to_gpu(std::span<const std::byte> bytes) {
  auto memory = allocate(bytes.size());
  check(cudaMemcpy(memory.get(), bytes.data(), bytes.size(), cudaMemcpyDefault));
  return memory;
}

void wait_for_gpu() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

}  // namespace kplane::bench
