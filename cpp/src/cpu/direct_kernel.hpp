// The kernels of the direct method. They work on slices: the parts of a volume that lie along a
// view's chosen axes.
#pragma once

#include "cpu/isa.hpp"
#include "support/axes.hpp"
#include "transform/request.hpp"

namespace kplane::cpu {

/// At rank 1, both directions add one line, resampled, to another:
///
///   target[j] += Σ_n source[n] · tent(sharpness · (start + step · j − n)).
///
/// Each source line has `border` zeros on either side, and `kSlack` more values may be read.
template <class T>
struct Resampling {
  static constexpr Index kSlack = 192;
  static Index border(double sharpness) { return 1 + Index(2 / (sharpness < 1 ? sharpness : 1)); }

  const T* source;
  Index source_size, source_pitch;
  T* target;
  Index target_size, target_pitch;
  const double* starts;  // one for each pair of lines
  Index count;
  double step, sharpness;
};

template <Isa isa, class T>
void resample_lines(const Resampling<T>& job);

/// Above rank 1, a line of detector samples runs through a slice.
template <class T>
struct Crossing {
  int rank;
  T* slice;  // with a border of zeros, which indices count
  PerAxis<Index> shape, strides;
  PerAxis<double> start, step;  // sample n lies at start + n · step
  T* line;
  Index begin, end;  // the samples that lie inside the border
  T scale;
};

/// Forward, adds the slice's values to the line. Transposed, adds the line's into the slice.
template <Isa isa, class T>
void cross_slice(Direction direction, const Crossing<T>& job);

}  // namespace kplane::cpu
