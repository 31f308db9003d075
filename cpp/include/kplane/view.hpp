// Strided views of the caller's memory. docs/embedding.md says how calls treat them.
#pragma once

#include <array>
#include <concepts>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>

#include "kplane/runtime.hpp"

namespace kplane {

/// Enough for a batch of views of the highest rank.
constexpr int kMaxAxes = 10;

/// A list of extents or of strides, from braces or from a container. It refers to that list, so it
/// serves only as a parameter.
struct Indices : std::span<const Index> {
  Indices(std::initializer_list<Index> list) : span(list.begin(), list.size()) {}
  template <std::convertible_to<std::span<const Index>> List>
  Indices(const List& list) : span(list) {}
};

/// Where the elements of an array lie. Strides count elements, and may have any sign.
struct KPLANE_API Layout {
  int axes = 1;
  std::array<Index, kMaxAxes> shape{};
  std::array<Index, kMaxAxes> strides{1};

  constexpr Layout() = default;  // so that a shape in braces is never taken for one

  /// These throw for a negative extent, and for sizes that overflow.
  static Layout row_major(Indices shape);
  static Layout column_major(Indices shape);
  static Layout strided(Indices shape, Indices strides);

  constexpr Index size() const {
    Index size = 1;
    for (int j = 0; j < axes; ++j) size *= shape[j];
    return size;
  }

  /// Of the element at this position in row-major order.
  constexpr Index offset(Index position) const {
    Index sum = 0;
    for (int j = axes - 1; j > 0; position /= shape[j--]) sum += position % shape[j] * strides[j];
    return sum + position * strides[0];
  }

  /// Whether it is row-major, with no gaps.
  constexpr bool dense() const {
    bool dense = true;
    Index size = 1;
    for (int j = axes - 1; j >= 0; size *= shape[j--]) dense &= shape[j] == 1 || strides[j] == size;
    return dense || size == 0;
  }
};

/// An array that somebody else owns, in host or device memory.
///
/// Wherever a call names a shape, axes of extent 1 may be left out, and a flat array of the right
/// size stands for the row-major one.
template <class T>
class View {
 public:
  View() = default;

  /// `data` points at the element whose indices are all 0.
  View(T* data, const Layout& layout) : data_(data), layout_(layout) {}
  View(T* data, Indices shape) : View(data, Layout::row_major(shape)) {}
  View(T* data, Indices shape, Indices strides) : View(data, Layout::strided(shape, strides)) {}

  /// A flat array: so many elements, or a vector, an array or a span.
  template <std::integral Count>
  View(T* data, Count count) : View(data, Indices{Index(count)}) {}
  template <std::convertible_to<std::span<T>> Range>
  View(Range&& range) {  // NOLINT(bugprone-forwarding-reference-overload): no View is a range
    const std::span<T> flat = range;
    data_ = flat.data();
    layout_.shape[0] = std::ssize(flat);
  }

  template <class Writable>
    requires std::same_as<const Writable, T>
  View(const View<Writable>& view) : View(view.data(), view.layout()) {}

  T* data() const { return data_; }
  const Layout& layout() const { return layout_; }
  Index size() const { return layout_.size(); }
  bool empty() const { return size() == 0; }

 private:
  T* data_ = nullptr;
  Layout layout_;
};

/// An array that a call only reads. T is deduced from the call's result, or else given.
template <class T>
using Input = std::type_identity_t<View<const T>>;

}  // namespace kplane
