// Runs an FftLayout through cuFFT. Of the layout, only the samples, periods, origins and edges
// count.
#pragma once

#include "call.hpp"
#include "lattice.hpp"
#include "samples.hpp"
#include "transform/slice_plan.hpp"

namespace kplane::cuda {

/// The two arrays of a batch of FFTs. Either direction may overwrite its input.
template <class T>
struct FftArrays {
  T* padded;
  Complex<T>* spectra;
};

template <class T>
struct PaddedAxis {
  int samples, period, origin, before, after;
  const T* factors;  // null for ones

  /// Where sample i lies in the padded line. It may be one of the repeats.
  constexpr int slot(int i) const { return in_period(i - origin); }

  /// The sample that a slot holds, or −1 for a zero.
  constexpr int sample_at(int slot) const {
    const int i = in_period(slot + origin + before) - before;
    return i < 0 ? 0 : i < samples ? i : i < samples + after ? samples - 1 : -1;
  }

  constexpr T factor(int i) const { return factors ? factors[i] : 1; }

 private:
  constexpr int in_period(int i) const { return i < 0 ? i + period : i < period ? i : i - period; }
};

template <class T>
class PaddedFft {
 public:
  /// Samples are multiplied by `factors` on their way in and out.
  PaddedFft(const Call& call, const FftLayout& layout, const AxisFactors<T>& factors = {});

  const Lattice padded;
  const Lattice spectrum;

  /// Of one item's arrays.
  Index bytes() const { return (padded.size + 2 * spectrum.size) * Index{sizeof(T)}; }

  FftArrays<T> take(Call& call, Index items) const {
    return {call.take<T>(items * padded.size), call.take<Complex<T>>(items * spectrum.size)};
  }

  void analyze(Call& call, const Samples<T>& samples, FftArrays<T> arrays, Index items) const {
    pad(call, samples, arrays.padded, items);
    forward(call, arrays, items);
  }

  /// The transpose of `analyze`, for Hermitian spectra.
  void synthesize(Call& call, FftArrays<T> arrays, const Samples<T>& samples, Index items) const {
    inverse(call, arrays, items);
    unpad(call, arrays.padded, samples, items);
  }

  void pad(const Call& call, const Samples<T>& samples, T* target, Index items) const;

  /// The transpose of `pad`. It overwrites its source.
  void unpad(const Call& call, T* source, const Samples<T>& samples, Index items) const {
    collect_edges(call, source, items);
    crop(call, source, samples, items);
  }

  const PaddedAxis<T>& axis(int number) const { return axes_[number]; }

  void forward(Call& call, FftArrays<T> arrays, Index items) const;
  void inverse(Call& call, FftArrays<T> arrays, Index items) const;
  void crop(const Call& call, T* source, const Samples<T>& samples, Index items) const;

 private:
  void collect_edges(const Call& call, T* values, Index items) const;
  FftShape real_shape(int type, Index items) const;
  void outer_axes(Call& call, Complex<T>* spectra, Index items, int direction) const;

  Tables tables_;
  PerAxis<PaddedAxis<T>> axes_{};  // in the layout's order
};

}  // namespace kplane::cuda
