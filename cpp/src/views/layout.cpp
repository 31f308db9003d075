#include "views/layout.hpp"

#include <algorithm>
#include <cstdint>

#include "support/errors.hpp"

namespace kplane {
namespace {

/// No memory is this large, and sums of such offsets, in bytes, cannot overflow.
constexpr double kMostElements = 0x1p56;

Indices shape_of(const Layout& layout) { return std::span(layout.shape).first(layout.axes); }

/// A layout with this shape, and as yet no strides.
Layout with_shape(Indices shape) {
  require(shape.size() <= kMaxAxes, "an array has at most ", kMaxAxes, " axes, got ", shape.size());
  Layout layout;
  layout.axes = std::max(int(shape.size()), 1), layout.shape[0] = 1;
  double size = 1;
  for (std::size_t j = 0; j < shape.size(); ++j) {
    require(shape[j] >= 0, "a shape must not be negative, got ", ShapeText{shape});
    size *= double(std::max<Index>(layout.shape[j] = shape[j], 1));
  }
  if (size > kMostElements)
    fail<TooLarge>("the shape ", ShapeText{shape}, " is too large for any memory");
  return layout;
}

/// Whether no two elements can share an address: each stride must pass all that smaller ones reach.
bool distinct(const Layout& layout) {
  const Layout sorted = by_strides(layout);
  Index reach = 0;
  for (int j = sorted.axes - 1; j >= 0; --j) {
    if (sorted.shape[j] > 1 && std::abs(sorted.strides[j]) <= reach) return false;
    reach += std::abs(sorted.strides[j]) * (sorted.shape[j] - 1);
  }
  return true;
}

/// Gives `wanted` the strides of `given`, if the two differ only in axes of extent 1.
bool take_strides(const Layout& given, Layout& wanted) {
  for (int i = 0, j = 0;; wanted.strides[j++] = given.strides[i++]) {
    while (i < given.axes && given.shape[i] == 1) ++i;
    while (j < wanted.axes && wanted.shape[j] == 1) ++j;
    if (i == given.axes || j == wanted.axes) return i == given.axes && j == wanted.axes;
    if (given.shape[i] != wanted.shape[j]) return false;
  }
}

[[noreturn]] void fail_shape(const Layout& given, Indices shape, std::string_view name) {
  if (shape[0] != kAnyCount)
    fail(name, " must have shape ", ShapeText{shape}, ", got ", ShapeText{shape_of(given)});
  std::ostringstream text;
  for (Index extent : shape.subspan(1)) text << ", " << extent;
  fail(name, " must have shape (M", text.str(), "), got ", ShapeText{shape_of(given)});
}

}  // namespace

Layout Layout::row_major(Indices shape) {
  Layout layout = with_shape(shape);
  Index stride = 1;
  for (int j = layout.axes - 1; j >= 0; stride *= layout.shape[j--]) layout.strides[j] = stride;
  return layout;
}

Layout Layout::column_major(Indices shape) {
  Layout layout = with_shape(shape);
  Index stride = 1;
  for (int j = 0; j < layout.axes; stride *= layout.shape[j++]) layout.strides[j] = stride;
  return layout;
}

Layout Layout::strided(Indices shape, Indices strides) {
  require(strides.size() == shape.size(), "there must be a stride for each axis of the shape ",
          ShapeText{shape}, ", got ", ShapeText{strides});
  Layout layout = with_shape(shape);
  double reach = 0;
  for (std::size_t j = 0; j < shape.size(); ++j) {
    layout.strides[j] = shape[j] > 1 ? strides[j] : 1;
    reach += std::abs(double(layout.strides[j])) * double(shape[j]);
  }
  if (reach > kMostElements)
    fail<TooLarge>("the strides ", ShapeText{strides}, " are too large for any memory");
  return layout;
}

Layout by_strides(const Layout& layout) {
  Layout sorted;
  sorted.axes = 0, sorted.shape[0] = 1;
  for (int j = 0; j < layout.axes; ++j) {
    if (layout.shape[j] == 1) continue;
    int at = sorted.axes++;
    for (; at > 0 && std::abs(sorted.strides[at - 1]) < std::abs(layout.strides[j]); --at) {
      sorted.shape[at] = sorted.shape[at - 1];
      sorted.strides[at] = sorted.strides[at - 1];
    }
    sorted.shape[at] = layout.shape[j];
    sorted.strides[at] = layout.strides[j];
  }
  sorted.axes = std::max(sorted.axes, 1);
  return sorted;
}

// A caller may have filled in the members of a layout.
Indices own_shape(const Layout& layout, std::string_view name) {
  require(layout.axes >= 1 && layout.axes <= kMaxAxes, name, " must have from 1 to ", kMaxAxes,
          " axes, got ", layout.axes);
  return shape_of(layout);
}

Layout conform(const RawArray& array, Indices shape, std::string_view name) {
  const Indices own = own_shape(*array.layout, name);
  const Layout given = Layout::strided(own, std::span(array.layout->strides).first(own.size()));
  const Index size = given.size();

  std::array<Index, kMaxAxes> extents{};
  std::ranges::copy(shape, extents.begin());
  if (shape[0] == kAnyCount)
    extents[0] = size / std::max<Index>(with_shape(shape.subspan(1)).size(), 1);
  Layout wanted = Layout::row_major(std::span(extents).first(shape.size()));
  const bool flat = given.axes == 1 && given.dense() && size == wanted.size();
  if (!flat && !take_strides(given, wanted)) fail_shape(given, shape, name);

  if (size == 0) return wanted;
  require(array.data, name, " must not be a null pointer");
  require(reinterpret_cast<std::uintptr_t>(array.data) % array.itemsize == 0, name,
          " must be aligned to its elements of ", array.itemsize, " bytes");
  require(!array.written || flat || distinct(wanted), name,
          " must have strides that keep its elements apart");
  return wanted;
}

bool overlap(const RawArray& a, const RawArray& b) {
  const auto bounds = [](const RawArray& array) {
    const Layout& layout = *array.layout;
    Index low = 0, high = 1;
    for (int j = 0; j < layout.axes; ++j)
      (layout.strides[j] < 0 ? low : high) += layout.strides[j] * (layout.shape[j] - 1);
    const auto address = reinterpret_cast<std::uintptr_t>(array.data);
    return std::pair(address + low * array.itemsize, address + high * array.itemsize);
  };
  if (a.layout->size() == 0 || b.layout->size() == 0) return false;
  const auto [a_begin, a_end] = bounds(a);
  const auto [b_begin, b_end] = bounds(b);
  return a_begin < b_end && b_begin < a_end;
}

}  // namespace kplane
