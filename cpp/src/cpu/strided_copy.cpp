// The copy goes in tiles over two axes: the one along which the dense array is contiguous, and the
// one, of the others, with the shortest stride. So a transposition uses whole cache lines.

#include "cpu/strided_copy.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"

namespace kplane::cpu {
namespace {

template <class T>
void copy_line(const T* from, Index from_stride, T* to, Index to_stride, Index count) {
  if (from_stride == 1 && to_stride == 1) return void(std::copy_n(from, count, to));
  for (Index i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
}

}  // namespace

template <class T>
void copy_strided(const StridedCopy<T>& job) {
  const Layout& layout = job.layout;
  const Layout dense = Layout::row_major(std::span(layout.shape).first(layout.axes));
  int along = layout.axes - 1, across = -1;
  while (along > 0 && layout.shape[along] == 1) --along;
  const auto step = [&](int j) { return std::abs(layout.strides[j]); };
  for (int j = 0; j < along; ++j) {
    if (layout.shape[j] > 1 && (across < 0 || step(j) < step(across))) across = j;
  }
  const bool transposes = across >= 0 && step(across) < step(along);
  const Index length = std::min<Index>(layout.shape[along], transposes ? 16 : 4096);
  const Index lines = across < 0 ? 1 : std::min(layout.shape[across], 4096 / length);

  // Where each tile starts, in both arrays and along both axes.
  Layout tiles = layout, dense_tiles = dense;
  for (const auto& [axis, block] : {std::pair{along, length}, std::pair{across, lines}}) {
    if (axis < 0) continue;
    dense_tiles.shape[axis] = tiles.shape[axis] = ceil_div(layout.shape[axis], block);
    tiles.strides[axis] *= block;
    dense_tiles.strides[axis] *= block;
  }
  parallel_blocks(tiles.size(), 65536 / (length * lines), [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      const Index start = dense_tiles.offset(tile);
      const auto left = [&](int j) {
        return layout.shape[j] - start / dense.strides[j] % layout.shape[j];
      };
      const Index count = std::min(length, left(along)), stride = layout.strides[along];
      T *array = job.array + tiles.offset(tile), *copy = job.dense + start;
      for (Index k = 0, rows = across < 0 ? 1 : std::min(lines, left(across)); k < rows; ++k) {
        T* strided = k ? array + k * layout.strides[across] : array;
        T* packed = k ? copy + k * dense.strides[across] : copy;
        job.gathers ? copy_line(strided, stride, packed, 1, count)
                    : copy_line(packed, 1, strided, stride, count);
      }
    }
  });
}

template void copy_strided(const StridedCopy<float>&);
template void copy_strided(const StridedCopy<double>&);

}  // namespace kplane::cpu
