#include "cpu/frames.hpp"

#include "cpu/kernels/register_tile.hpp"
#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"

namespace kplane::cpu {

using namespace KPLANE_ISA;

template <Isa isa>
double orthonormality_error(const double* frame, Index rank, Index dim) {
  double worst = 0, poison = 0;
  const auto compare = [&]<int kRows>(Index a, Index b) KPLANE_INLINE_LAMBDA {
    Vec<double> sums[kRows] = {};
    for (Index j = 0; j < dim; j += kLanes<double>) {
      const Vec<double> part = load_first(frame + a * dim + j, dim - j);
      unrolled<kRows>([&](int r) KPLANE_INLINE_LAMBDA {
        sums[r] += part * load_first(frame + (b + r) * dim + j, dim - j);
      });
    }
    unrolled<kRows>([&](int r) KPLANE_INLINE_LAMBDA {
      double dot = 0;
      store_sum<1>(&dot, sums[r]);
      const double error = __builtin_fabs(dot - (a == b + r));
      worst = error > worst ? error : worst;
      if (a == b + r) poison += 0 * dot;
    });
  };
  for (Index a = 0; a < rank; ++a) {
    Index b = 0;
    for (; b + 3 <= a; b += 4) compare.template operator()<4>(a, b);
    for (; b <= a; ++b) compare.template operator()<1>(a, b);
    if (a > 100) look_for_interruption();
  }
  return worst + poison;
}

template <Isa isa>
void tangent_kernel(const math::Tangents& job, Index begin, Index end) {
  for (Index n = begin; n < end; ++n) {
    job.write(n);
    if (job.moves) math::orthonormalize(job.out + n * job.rank * job.dim, job.rank, job.dim);
  }
}

template void tangent_kernel<kIsa>(const math::Tangents&, Index, Index);
template double orthonormality_error<kIsa>(const double*, Index, Index);

}  // namespace kplane::cpu
