// The checks on a caller's views.
#pragma once

#include <string_view>

#include "kplane/view.hpp"

namespace kplane {

/// A view of either precision. It refers to that view's layout.
struct RawArray {
  template <class T>
  RawArray(const View<T>& view)
      : data(const_cast<std::remove_const_t<T>*>(view.data())),
        layout(&view.layout()),
        itemsize(sizeof(T)),
        written(!std::is_const_v<T>) {}

  void* data;
  const Layout* layout;
  std::size_t itemsize;
  bool written;
};

/// As the first entry of a shape, it stands for however many rows an array has.
constexpr Index kAnyCount = -1;

/// Throws if the number of axes is impossible.
Indices own_shape(const Layout& layout, std::string_view name);

Layout conform(const RawArray& array, Indices shape, std::string_view name);

/// Returns the view with exactly this shape. Throws if it has another, or cannot be used.
template <class T>
View<T> shaped(const View<T>& view, Indices shape, std::string_view name) {
  return {view.data(), conform(view, shape, name)};
}

template <class T>
Index rows_of(const View<T>& view) {
  return view.layout().shape[0];
}

/// Some entries of the first axis.
template <class T>
View<T> some_rows(const View<T>& view, Index first, Index count) {
  Layout layout = view.layout();
  layout.shape[0] = count;
  return {view.data() + first * layout.strides[0], layout};
}

/// The same elements, with the longest strides first and no axes of extent 1.
Layout by_strides(const Layout& layout);

/// Whether the ranges of addresses that two arrays span meet.
bool overlap(const RawArray& a, const RawArray& b);

}  // namespace kplane
