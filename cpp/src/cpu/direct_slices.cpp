#include "cpu/direct_slices.hpp"

#include <algorithm>
#include <cstdint>

#include "cpu/direct_kernel.hpp"
#include "cpu/parallel.hpp"
#include "support/errors.hpp"

namespace kplane::cpu {

SliceLayout::SliceLayout(const Geometry& geometry, const int* axes)
    : stepped(geometry.dim - geometry.rank), rank(geometry.rank) {
  for (int j = 0; j < geometry.dim; ++j) extents[j] = geometry.shape[order[j] = axes[j]];
  count = product(extents, stepped);
  for (int a = 0; a < rank; ++a) shape[a] = extents[stepped + a] + (rank > 1 ? 2 : 0);
  strides = dense_strides(shape, rank);
  pitch = product(shape, rank);
  if (rank > 1 && pitch > INT32_MAX)
    fail<TooLarge>("the direct method takes up to 2^31 samples in m axes of the grid, got ", pitch);
  // Neighbouring lines share a border, and long ones start on cache lines.
  if (rank == 1) pitch = round_up(pitch + Resampling<float>::border(1), pitch < 48 ? 1 : 16);
}

/// Calls move(a line of the volume, its stride, where that line starts in the array).
template <class T, class Move>
void SliceLayout::for_lines(const Samples<T>& volume, const Move& move) const {
  const int last = stepped + rank - 1;
  PerAxis<Index> from{}, to = dense_strides(extents, stepped);
  Index corner = 0;
  for (int j = 0; j <= last; ++j) {
    from[j] = volume.strides[order[j]];
    to[j] = j < stepped ? to[j] * pitch : strides[j - stepped];
    if (rank > 1 && j >= stepped) corner += to[j];
  }
  parallel_blocks(product(extents, last), round_up(ceil_div(16384, extents[last]), 16),
                  [&](Index begin, Index end) {
                    PerAxis<Index> index = unravel(begin, extents, std::max(last, 1));
                    for (Index line = begin; line < end; ++line, advance(index, extents, last))
                      move(volume.data + offset_of(index, from, last), from[last],
                           corner + offset_of(index, to, last));
                  });
}

template <class T>
void SliceLayout::pack(const Samples<T>& volume, T* array) const {
  fill_with_zeros(array - kMargin, size());
  for_lines(volume,
            [=, length = extents[stepped + rank - 1]](const T* line, Index stride, Index at) {
              for (Index i = 0; i < length; ++i) array[at + i] = line[i * stride];
            });
}

template <class T>
void SliceLayout::unpack(const T* array, const Samples<T>& volume, bool adds) const {
  for_lines(volume, [=, length = extents[stepped + rank - 1]](T* line, Index stride, Index at) {
    for (Index i = 0; i < length; ++i)
      line[i * stride] = array[at + i] + (adds ? line[i * stride] : 0);
  });
}

template <class T>
void fill_with_zeros(T* values, Index count) {
  parallel_blocks(count, Index{1} << 17,
                  [=](Index begin, Index end) { std::fill(values + begin, values + end, 0); });
}

template void SliceLayout::pack(const Samples<float>&, float*) const;
template void SliceLayout::pack(const Samples<double>&, double*) const;
template void SliceLayout::unpack(const float*, const Samples<float>&, bool) const;
template void SliceLayout::unpack(const double*, const Samples<double>&, bool) const;
template void fill_with_zeros(float*, Index);
template void fill_with_zeros(double*, Index);

}  // namespace kplane::cpu
