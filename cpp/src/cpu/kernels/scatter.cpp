#include "cpu/scatter.hpp"

#include <new>

#include "cpu/kernels/stencils.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {

using namespace KPLANE_ISA;

template <Isa isa, class T>
void scatter_kernel(const ScatterPlan<T>& plan, const Samples<const T>& fine, Index begin,
                    Index end, const double* points, Index count, T* values) {
  using V = Batch<double>;
  auto& stencils =
      *new (thread_scratch(sizeof(Stencils<T, 1>))) Stencils<T, 1>(plan.gridding, fine.strides);
  const int dim = plan.dim;
  for (Index first = 0; first < count; first += kBlockPoints) {
    const int size = int(count - first < kBlockPoints ? count - first : kBlockPoints);
    alignas(64) double columns[kMaxDim][kBlockPoints], seen[kBlockPoints], sums[kBlockPoints] = {};
    for (int j = 0; j < dim; ++j) {
      for (int i = 0; i < kBlockPoints; ++i)
        columns[j][i] = i < size ? points[(first + i) * dim + j] : 0;
    }
    for (Index view = begin; view < end; ++view) {
      for (int a = 0; a < plan.rank; ++a) {
        const auto& axis = plan.axes.data()[view * plan.rank + a];
        const double period = double(plan.fine.axes[a].period);
        const double shift = math::tap_shift(plan.gridding.taps(a).window.width);
        for (int i = 0; i < size; i += V::size) {
          V cell(axis.shift);
          for (int j = 0; j < dim; ++j) cell += V::load_aligned(columns[j] + i) * axis.row[j];
          const auto inside = cell >= axis.low && cell <= axis.high;
          select(inside, a ? V::load_aligned(seen + i) : V(1), V(0)).store_aligned(seen + i);
          cell = select(inside, cell + shift, V(0));
          cell -= period * floor(cell * (1 / period));
          max(cell, V(0)).store_aligned(stencils.positions[a] + i);
        }
      }
      stencils.prepare(size);
      stencils.gather(fine.data + (view - begin) * fine.item_stride);
      for (int i = 0; i < size; ++i) sums[i] += seen[i] * stencils.values[i];
    }
    for (int i = 0; i < size; ++i) values[first + i] += T(sums[i]);
  }
}

template void scatter_kernel<kIsa>(const ScatterPlan<float>&, const Samples<const float>&, Index,
                                   Index, const double*, Index, float*);
template void scatter_kernel<kIsa>(const ScatterPlan<double>&, const Samples<const double>&, Index,
                                   Index, const double*, Index, double*);

}  // namespace kplane::cpu
