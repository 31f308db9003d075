// A volume as the direct method reads it: in slices along the chosen axes, with zeros around each.
#pragma once

#include "cpu/padded_fft.hpp"
#include "transform/geometry.hpp"

namespace kplane::cpu {

class SliceLayout {
 public:
  /// `order` lists the stepped axes, and then the chosen ones.
  SliceLayout(const Geometry& geometry, const int* order);

  /// Of the array, which starts at `kMargin`, for kernels that read past a line's ends.
  static constexpr Index kMargin = 256;
  Index size() const { return count * pitch + 2 * kMargin; }

  /// Copies a volume in, and zeroes the rest.
  template <class T>
  void pack(const Samples<T>& volume, T* array) const;

  /// Writes the array to a volume, or adds it.
  template <class T>
  void unpack(const T* array, const Samples<T>& volume, bool adds) const;

  int stepped, rank;
  PerAxis<int> order{};
  PerAxis<Index> extents{};  // of the volume, in that order
  Index count;               // of slices
  PerAxis<Index> shape{};    // of a slice, with a border of one sample above rank 1
  PerAxis<Index> strides{};
  Index pitch;

 private:
  template <class T, class Move>
  void for_lines(const Samples<T>& volume, const Move& move) const;
};

template <class T>
void fill_with_zeros(T* values, Index count);

}  // namespace kplane::cpu
