#include "frames/validate.hpp"

#include "cpu/frames.hpp"
#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"
#include "support/errors.hpp"

namespace kplane {

void clean_frames(std::span<double> frames, Index rank, Index dim) {
  const Index size = rank * dim, block = 65536 / (size * rank + 16);
  cpu::parallel_blocks(std::ssize(frames) / size, block, [&](Index begin, Index end) {
    cpu::dispatch([&](auto isa) {
      for (Index n = begin; n < end; ++n) {
        double* frame = frames.data() + n * size;
        const double error = cpu::orthonormality_error<isa>(frame, rank, dim);
        if (error <= 1e-14) continue;
        require_finite(frames.subspan(n * size, size), "frames");
        require(error < kFrameTolerance, "frames must have orthonormal rows, but for frame ", n,
                " A @ A.T differs from the identity by ", error);
        math::orthonormalize(frame, rank, dim);
      }
    });
  });
}

}  // namespace kplane
