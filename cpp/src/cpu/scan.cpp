#include "cpu/scan.hpp"

#include <atomic>
#include <cmath>

#include "cpu/parallel.hpp"
#include "views/layout.hpp"

namespace kplane::cpu {
namespace {

constexpr Index kBlock = Index{1} << 17;

/// The largest of what find(begin, end) gives for the blocks.
template <class T, class Find>
T largest_of(Index count, Index block, const Find& find) {
  std::atomic<T> largest{0};
  parallel_blocks(count, block, [&](Index begin, Index end) {
    const T found = find(begin, end);
    for (T known = largest; known < found && !largest.compare_exchange_weak(known, found);) {
    }
  });
  return largest;
}

template <class T>
T scan_line(const T* values, Index count, Index stride) {
  if (stride == 1)
    return dispatch([&](auto isa) { return max_magnitude_kernel<isa>(values, count); });
  T largest = 0;
  for (Index i = 0; i < count; ++i) {
    if (std::isnan(values[i * stride])) return INFINITY;
    largest = std::max(largest, std::abs(values[i * stride]));
  }
  return largest;
}

}  // namespace

template <class T>
T max_magnitude(const T* values, Index count) {
  return largest_of<T>(count, kBlock, [&](Index begin, Index end) {
    return scan_line(values + begin, end - begin, 1);
  });
}

template <class T>
T max_magnitude(const View<const T>& values) {
  if (values.layout().dense()) return max_magnitude(values.data(), values.size());
  const Layout layout = by_strides(values.layout());
  const Index length = layout.shape[layout.axes - 1], stride = layout.strides[layout.axes - 1];
  return largest_of<T>(values.size() / length, kBlock / length, [&](Index begin, Index end) {
    T largest = 0;
    for (Index line = begin; line < end; ++line) {
      const T* start = values.data() + layout.offset(line * length);
      largest = std::max(largest, scan_line(start, length, stride));
    }
    return largest;
  });
}

template float max_magnitude(const float*, Index);
template double max_magnitude(const double*, Index);
template float max_magnitude(const View<const float>&);
template double max_magnitude(const View<const double>&);

}  // namespace kplane::cpu
