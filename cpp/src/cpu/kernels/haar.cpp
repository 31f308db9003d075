#include "cpu/haar.hpp"

#include <cstring>

#include "cpu/kernels/bundle.hpp"
#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"
#include "math/random.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;
using V = Batch<double>;
constexpr int kWidth = kLanes<double>;

using B = Bundle<double, 4>;
constexpr int kBlocks = 4 * kWidth;

/// Four normal numbers for each of kBlocks random blocks, which `block_of(k)` gives.
struct Normals {
  template <class BlockOf>
  explicit Normals(Index count, const BlockOf& block_of) {
    for (int k = 0; k < kBlocks; ++k) {
      const math::RandomBlock block = k < count ? block_of(k) : math::RandomBlock{};
      for (int i = 0; i < 4; ++i) values[i][k] = math::open_uniform(block.words[i]);
    }
    for (int i = 0; i < 4; i += 2) {
      B first = B::load(values[i]), second = B::load(values[i + 1]);
      math::uniform_to_normal(first, second);
      first.store(values[i]), second.store(values[i + 1]);
    }
  }

  alignas(64) double values[4][kBlocks];
};

/// Short rows: each lane works on a frame of its own.
void sample_across_lanes(Index begin, Index end, Index rank, Index dim, std::uint64_t seed,
                         double* frames) {
  const Index size = rank * dim, padded = round_up(size, 4);
  auto* matrices = static_cast<V*>(thread_scratch(4 * padded * sizeof(V)));
  for (Index n = begin; n < end; n += kBlocks) {
    for (Index i = 0; i < size; i += 4) {
      const Normals normals(end - n, [&](int k) { return math::philox(seed, n + k, i / 4); });
      for (int k = 0; k < 16; ++k)
        matrices[k / 4 * padded + i + k % 4] =
            V::load_aligned(normals.values[k % 4] + k / 4 * kWidth);
    }
    V* matrix = matrices;
    for (Index first = n; first < end && first < n + kBlocks; first += kWidth, matrix += padded) {
      math::orthonormalize(matrix, rank, dim);
      const auto* values = reinterpret_cast<const double*>(matrix);
      for (Index lane = 0; lane < kWidth && first + lane < end; ++lane) {
        for (Index i = 0; i < size; ++i)
          frames[(first + lane) * size + i] = values[i * kWidth + lane];
      }
    }
  }
}

/// Long rows: one frame at a time, with its rows running through the lanes.
void sample_along_rows(Index n, Index rank, Index dim, std::uint64_t seed, double* frame) {
  const Index size = rank * dim;
  for (Index first = 0; first < size; first += 4 * kBlocks) {
    const Normals normals(ceil_div(size - first, 4),
                          [&](int k) { return math::philox(seed, n, first / 4 + k); });
    for (int i = 0; i < 4 * kBlocks && first + i < size; ++i)
      frame[first + i] = normals.values[i % 4][i / 4];
  }
  const Index length = ceil_div(dim, kWidth);
  auto* matrix = static_cast<V*>(thread_scratch(rank * length * sizeof(V)));
  const std::size_t row_bytes = dim * sizeof(double);
  for (Index r = 0; r < rank; ++r) {
    matrix[(r + 1) * length - 1] = V(0);
    std::memcpy(static_cast<void*>(matrix + r * length), frame + r * dim, row_bytes);
  }
  Index products = 0;
  math::orthonormalize(matrix, rank, length, [&](V sum) KPLANE_INLINE_LAMBDA {
    if (++products % 4096 == 0) look_for_interruption();
    return V(xsimd::reduce_add(sum));
  });
  for (Index r = 0; r < rank; ++r) std::memcpy(frame + r * dim, matrix + r * length, row_bytes);
}

}  // namespace

template <Isa isa>
void haar_kernel(Index begin, Index end, Index rank, Index dim, std::uint64_t seed,
                 double* frames) {
  if (dim < kLongRow) return sample_across_lanes(begin, end, rank, dim, seed, frames);
  for (Index n = begin; n < end; ++n) {
    sample_along_rows(n, rank, dim, seed, frames + n * rank * dim);
  }
}

template void haar_kernel<kIsa>(Index, Index, Index, Index, std::uint64_t, double*);

}  // namespace kplane::cpu
