// One-dimensional FFTs over many lines of an array, with a line in each SIMD lane.
#pragma once

#include "cpu/isa.hpp"
#include "transform/fft_layout.hpp"
#include "transform/response.hpp"

namespace kplane::cpu {

/// The lines along one axis of an array. Strides count real numbers.
template <class T>
struct Lines {
  T* data;
  Index stride;           // from one entry of a line to the next
  PerAxis<Index> starts;  // from one line to the next, along each of the other axes
};

template <class T>
struct LinePass {
  int dims;  // of the array of lines
  PerAxis<Index> shape;
  bool adjacent;  // whether the entries of a line are; if not, the lines are
  Lines<const T> in;
  Lines<T> out;  // may be the same lines
  const FftAxis* axis;
  const T* factors = nullptr;  // of the samples

  // For convolution only.
  const FftAxis* out_axis = nullptr;
  Response<T> response{};
  Index response_lines = 0;  // the lines of one item; across views, items are the last axis
};

/// Real arrays often have rows a power of two apart, which the cache cannot hold. So lines that are
/// adjacent are moved up to this many bytes of each row at a time.
constexpr Index kRowBurst = 256;

enum class LineOperation { analyze, synthesize, convolve };

/// A plan for one length, and for real or complex samples.
template <class T>
class LineFft {
 public:
  virtual ~LineFft() = default;

  /// Runs lines `begin` to `end`, counted in C order. No line's result depends on that range.
  virtual void run(LineOperation operation, const LinePass<T>& pass, Index begin,
                   Index end) const = 0;
};

/// The caller owns the result.
template <Isa isa, class T>
LineFft<T>* new_line_fft(Index period, bool real);

}  // namespace kplane::cpu
