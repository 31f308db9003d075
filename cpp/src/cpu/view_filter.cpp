#include "cpu/view_filter.hpp"

#include <algorithm>

#include "support/integers.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

/// Views whose spectra are this small, and have gains of their own, go one to a lane. That fills
/// the registers, and spares looking up a gain for each lane.
constexpr Index kSmallSpectrumBytes = 20'000;

}  // namespace

template <class T>
ViewFilter<T>::ViewFilter(const Scan& scan, const Margins& margins, Window window)
    : half_field_(scan.half_field()),
      rank_(scan.geometry().rank),
      plan_(scan, margins, window),
      measured_(plan_.measured),
      filtered_(plan_.filtered),
      detector_shape_(scan.geometry().detector_shape),
      views_(scan.geometry().views) {}

template <class T>
bool ViewFilter<T>::goes_across() const {
  return !plan_.skipped && plan_.gained() &&
         2 * plan_.measured.size * Index(sizeof(T)) <= kSmallSpectrumBytes;
}

template <class T>
Index ViewFilter<T>::views_per_task() const {
  if (goes_across()) return round_up(measured_.items_per_task(), kResponseBlock);
  return ceil_div(measured_.items_per_task(), product(detector_shape_, plan_.skipped));
}

template <class T>
void ViewFilter<T>::apply(Direction direction, const Samples<const T>& in, const Samples<T>& out,
                          Index first, Index count) const {
  if (!half_field_.applies()) return convolve(direction, in, out, first, count);
  if (direction == Direction::transposed) {
    convolve(direction, in, out, first, count);
    return taper(out, out, first, count);
  }
  const Index size = product(detector_shape_, rank_);
  const Scratch<T> scratch(count * size);
  const Samples<T> tapered{scratch.data(), size, dense_strides(detector_shape_, rank_)};
  taper(in, tapered, first, count);
  convolve(direction, tapered, out, first, count);
}

template <class T>
void ViewFilter<T>::taper(const Samples<const T>& in, const Samples<T>& out, Index first,
                          Index count) const {
  const int last = rank_ - 1, axis = half_field_.axis;
  for (Index view = 0; view < count; ++view) {
    const double* factors = &half_field_.tapers[(first + view) % views_ * detector_shape_[axis]];
    PerAxis<Index> index{};
    do {
      const T* from = in.from(view).data + offset_of(index, in.strides, last);
      T* to = out.from(view).data + offset_of(index, out.strides, last);
      for (Index i = 0; i < detector_shape_[last]; ++i)
        to[i] = from[i] * T(factors[axis == last ? i : index[axis]]);
    } while (advance(index, detector_shape_, last));
  }
}

template <class T>
void ViewFilter<T>::convolve(Direction direction, const Samples<const T>& in, const Samples<T>& out,
                             Index first, Index count) const {
  const bool forward = direction == Direction::forward;
  const PaddedFft<T>&from = forward ? measured_ : filtered_, &to = forward ? filtered_ : measured_;
  const int skipped = plan_.skipped;

  // The items of an FFT are whole views, or else the rows along the last skipped axis of one view.
  const bool across = goes_across() && count >= kResponseBlock / 2;
  const Index most = across                       ? kResponseBlock
                     : plan_.shared() && !skipped ? measured_.items_per_task()
                                                  : 1;
  const Index views = std::min(count, most);
  const Index rows = skipped ? detector_shape_[skipped - 1] : views;
  const Index spectra_size =
      plan_.measured.dims > 1 ? round_up(2 * rows * plan_.measured.size, 16) : 0;
  const Scratch<T> scratch(spectra_size + (across ? plan_.scratch_across() : plan_.scratch_size()));
  T* spectra = scratch.data();

  const auto part = [&](auto samples, Index view, const PerAxis<Index>& index) {
    samples = samples.from(view);
    if (skipped == 0) return samples;
    samples.data += offset_of(index, samples.strides, skipped - 1);
    samples.item_stride = samples.strides[skipped - 1];
    std::shift_left(samples.strides.begin(), samples.strides.end(), skipped);
    return samples;
  };
  for (Index view = 0; view < count; view += views) {
    const Index number = (first + view) % views_;
    T* room = spectra + spectra_size;
    const Response<T> response =
        across ? plan_.response_across(number, room) : plan_.response(number, room);
    PerAxis<Index> index{};
    do {
      from.convolve(part(in, view, index), response, to, part(out, view, index), spectra,
                    skipped ? rows : std::min(views, count - view));
    } while (advance(index, detector_shape_, skipped - 1));
  }
}

template class ViewFilter<float>;
template class ViewFilter<double>;

}  // namespace kplane::cpu
