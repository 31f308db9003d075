#include "cpu/scatter.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {

template <class T>
Scatterer<T>::Scatterer(const Geometry& geometry, double tol)
    : slices_(geometry, tol),
      tiling_(slices_),
      plan_(geometry, slices_, tol),
      coarse_(plan_.coarse),
      fine_(plan_.fine) {}

template <class T>
void Scatterer<T>::run(const T* views, const double* weights, std::span<const double> points,
                       T* values) const {
  const Index count = std::ssize(points) / plan_.dim, block = fine_.items_per_task();
  auto fine = Samples<T>::dense(nullptr, plan_.fine);
  // Every block of points reads a whole chunk of fine views, so a chunk should stay in cache.
  const Index chunk = std::min(slices_.views, round_up(ceil_div(1 << 18, fine.item_stride), block));
  const Scratch<T> scratch(chunk * fine.item_stride);
  fine.data = scratch.data();
  const auto coarse = Samples<const T>::dense(views, plan_.coarse);
  const Modulation<T> modulation{plan_.factors, 0, slices_.backproject_scale, weights};

  std::fill_n(values, count, T(0));
  for (Index first = 0; first < slices_.views; first += chunk) {
    const Index last = std::min(first + chunk, slices_.views);
    share_out(last - first, block, block == 1, [&](Index begin, Index end) {
      const Scratch<T> spectra(2 * (end - begin) * plan_.fine.size);
      const Slices<T> few{slices_, tiling_, first + begin, first + end, spectra.data()};
      coarse_.analyze(coarse.from(few.begin), few.values, end - begin);
      dispatch([&](auto isa) { modulate<isa>(few, plan_.fine, modulation); });
      fine_.synthesize(few.values, fine.from(begin), end - begin);
    });
    parallel_blocks(count, round_up(ceil_div(8192, last - first), 128),
                    [&](Index begin, Index end) {
                      dispatch([&](auto isa) {
                        scatter_kernel<isa, T>(plan_, fine, first, last, &points[begin * plan_.dim],
                                               end - begin, values + begin);
                      });
                    });
  }
}

template class Scatterer<float>;
template class Scatterer<double>;

}  // namespace kplane::cpu
