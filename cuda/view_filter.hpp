// Runs a FilterPlan.
#pragma once

#include "padded_fft.hpp"
#include "transform/filter_plan.hpp"
#include "transform/scan.hpp"

namespace kplane::cuda {

/// What a frequency and its mirror image each bring to a bin's multiplier, before the view's gains.
template <class T>
struct alignas(8) GainedBin {
  T values[2];
  std::uint16_t directions[2];
};

/// The responses, laid out like a spectrum. Either `values` or `bins` is set.
template <class T>
struct Responses {
  const T* values = nullptr;
  const GainedBin<T>* bins = nullptr;
  const T* gains = nullptr;
  Index per_view = 0;  // from one view's values or gains to the next's
};

/// A HalfField's tapers, for each slot of the padded axis. Null stands for none.
template <class T>
struct Tapers {
  const T* values = nullptr;
  Index period = 0;
  Index stride = 0;  // of that axis
};

template <class T>
class ViewFilter {
 public:
  /// The filtered views reach past the detector by `margins`.
  ViewFilter(const Call& call, const Scan& scan, const Margins& margins, Window window)
      : ViewFilter(call, scan, FilterPlan<T>(scan, margins, window)) {}

  /// Of one view's arrays.
  Index bytes() const { return rows_ * fft_.bytes(); }
  FftArrays<T> take(Call& call, Index views) const { return fft_.take(call, views * rows_); }

  /// The filtered views, margins included, where they lie in the padded array.
  Samples<T> filtered(FftArrays<T> arrays, const Piece& piece) const;

  /// Filters `measured` into that place.
  void apply(Call& call, const Samples<T>& measured, FftArrays<T> arrays, const Piece& piece) const;

  /// Copies them out from there. For a filter with no margins.
  void copy_out(const Call& call, FftArrays<T> arrays, const Samples<T>& out,
                const Piece& piece) const;

  /// The transpose of `apply`: `clear`, fill that place, and then call `transpose`.
  void clear(const Call& call, FftArrays<T> arrays, const Piece& piece) const;
  void transpose(Call& call, FftArrays<T> arrays, const Samples<T>& measured,
                 const Piece& piece) const;

 private:
  ViewFilter(const Call& call, const Scan& scan, const FilterPlan<T>& plan);

  Samples<T> by_rows(Samples<T> views) const;
  void taper(const Call& call, T* padded, const Piece& piece) const;
  void multiply(const Call& call, Complex<T>* spectra, const Piece& piece) const;

  PaddedFft<T> fft_;
  int skipped_;
  PerAxis<Index> padded_shape_;  // of a view
  Index rows_;                   // the FFTs of a view
  Tables tables_;
  Responses<T> responses_;
  Tapers<T> tapers_;
};

}  // namespace kplane::cuda
