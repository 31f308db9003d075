#include "cpu/padded_fft.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"

namespace kplane::cpu {
namespace {

constexpr Index kTaskEntries = 16384;
constexpr Index kMostLanes = 16;

/// The lines of this length in one task: whole registers of them.
Index lines_per_task(Index period) { return round_up(kTaskEntries / period + 1, kMostLanes); }

template <class T>
Lines<const T> for_reading(const Lines<T>& lines) {
  return {lines.data, lines.stride, lines.starts};
}

}  // namespace

template <class T>
PaddedFft<T>::PaddedFft(const FftLayout& layout, AxisFactors<T> factors)
    : layout_(layout), factors_(std::move(factors)) {
  for (int j = 0; j < layout.dims; ++j) {
    ffts_[j].reset(
        dispatch([&](auto isa) { return new_line_fft<isa, T>(layout.axes[j].period, j == 0); }));
  }
}

template <class T>
Index PaddedFft<T>::items_per_task() const {
  if (layout_.dims == 1) return lines_per_task(layout_.axes[0].period);
  return ceil_div(kTaskEntries, layout_.size);
}

template <class T>
void PaddedFft<T>::run(int axis, LineOperation operation, const LinePass<T>& pass) const {
  // Lines that are adjacent share cache lines, so tasks keep whole short rows of them.
  const Index row = pass.shape[pass.dims - 1],
              burst = axis == 0 && !pass.adjacent ? kRowBurst / sizeof(T) : 1;
  const Index wanted = round_up(lines_per_task(pass.axis->period), burst);
  const Index block = !pass.adjacent && row < 2 * wanted ? round_up(wanted, row) : wanted;
  parallel_blocks(product(pass.shape, pass.dims), block,
                  [&](Index begin, Index end) { ffts_[axis]->run(operation, pass, begin, end); });
}

template <class T>
void PaddedFft<T>::first_axis(LineOperation operation, const Samples<T>& samples, T* spectra,
                              Index items) const {
  Lines<T> real{samples.data, samples.strides[0], samples.strides};
  Lines<T> complex{spectra, 2 * layout_.strides[0], {2 * layout_.size}};
  real.starts[0] = samples.item_stride;
  PerAxis<Index> shape{items};
  for (int j = 1; j < layout_.dims; ++j) {
    shape[j] = layout_.axes[j].samples;
    complex.starts[j] = 2 * layout_.strides[j];
  }
  const bool analysis = operation == LineOperation::analyze;
  run(0, operation,
      {layout_.dims, shape, layout_.dims == 1, for_reading(analysis ? real : complex),
       analysis ? complex : real, &layout_.axes[0],
       factors_[0].empty() ? nullptr : factors_[0].data()});
}

// Analysis takes the last axis first, while the others are still short, because that pass has to
// transpose. So the axes after `axis` hold frequencies, and those before it hold samples.
template <class T>
LinePass<T> PaddedFft<T>::inner_axis(int axis, T* planes, Index count, Index items) const {
  Lines<T> lines{planes, 2 * layout_.strides[axis], {2 * layout_.size, 2 * layout_.strides[0]}};
  PerAxis<Index> shape{items, count};
  int dims = 2;
  for (int j = 1; j < layout_.dims; ++j) {
    if (j == axis) continue;
    shape[dims] = j < axis ? layout_.axes[j].samples : layout_.axes[j].count;
    lines.starts[dims++] = 2 * layout_.strides[j];
  }
  return {dims,
          shape,
          axis == layout_.dims - 1,
          for_reading(lines),
          lines,
          &layout_.axes[axis],
          factors_[axis].empty() ? nullptr : factors_[axis].data()};
}

/// Shares out the planes across axis 0, so that the passes over one find it in cache.
template <class T>
template <class Work>
void PaddedFft<T>::for_planes(T* spectra, Index items, const Work& work) const {
  const Index planes = layout_.axes[0].count;
  if (layout_.dims < 3 || layout_.size < kTaskEntries || planes < available_threads()) {
    return work(spectra, planes, items);
  }
  const Index block = ceil_div(kTaskEntries, layout_.strides[0]), blocks = ceil_div(planes, block);
  parallel_for(items * blocks, [&](Index task) {
    const Index first = task % blocks * block;
    work(spectra + 2 * (task / blocks * layout_.size + first * layout_.strides[0]),
         std::min(block, planes - first), 1);
  });
}

template <class T>
void PaddedFft<T>::analyze(const Samples<const T>& samples, T* spectra, Index items) const {
  const Samples<T> only_read{const_cast<T*>(samples.data), samples.item_stride, samples.strides};
  first_axis(LineOperation::analyze, only_read, spectra, items);
  for_planes(spectra, items, [&](T* planes, Index count, Index few) {
    for (int j = layout_.dims - 1; j > 0; --j) {
      run(j, LineOperation::analyze, inner_axis(j, planes, count, few));
    }
  });
}

template <class T>
void PaddedFft<T>::synthesize(T* spectra, const Samples<T>& samples, Index items) const {
  for_planes(spectra, items, [&](T* planes, Index count, Index few) {
    for (int j = 1; j < layout_.dims; ++j) {
      run(j, LineOperation::synthesize, inner_axis(j, planes, count, few));
    }
  });
  first_axis(LineOperation::synthesize, samples, spectra, items);
}

template <class T>
void PaddedFft<T>::convolve(const Samples<const T>& in, const Response<T>& response,
                            const PaddedFft& target, const Samples<T>& out, T* spectra,
                            Index items) const {
  const int last = layout_.dims - 1;
  if (last == 0) {
    return run(0, LineOperation::convolve,
               {1,
                {items},
                true,
                {in.data, 1, {in.item_stride}},
                {out.data, 1, {out.item_stride}},
                &layout_.axes[0],
                nullptr,
                &target.layout_.axes[0],
                response});
  }
  // Here the last axis comes last, so the axes before `axis` hold frequencies.
  const auto pass = [&](const PaddedFft& fft, int axis) {
    LinePass<T> lines = fft.inner_axis(axis, spectra, layout_.axes[0].count, items);
    for (int j = 1; j <= last; ++j) {
      if (j < axis) lines.shape[j + 1] = fft.layout_.axes[j].count;
      if (j > axis) lines.shape[j] = fft.layout_.axes[j].samples;
    }
    return lines;
  };
  const Samples<T> only_read{const_cast<T*>(in.data), in.item_stride, in.strides};
  first_axis(LineOperation::analyze, only_read, spectra, items);
  for (int j = 1; j < last; ++j) run(j, LineOperation::analyze, pass(*this, j));
  LinePass<T> fused = pass(*this, last);
  fused.out_axis = &target.layout_.axes[last];
  fused.response = response;
  if (response.across_views) {
    for (PerAxis<Index>* list : {&fused.shape, &fused.in.starts, &fused.out.starts})
      std::rotate(list->begin(), list->begin() + 1, list->begin() + fused.dims);
  } else {
    fused.response_lines = product(fused.shape, fused.dims) / items;
  }
  run(last, LineOperation::convolve, fused);
  for (int j = last - 1; j > 0; --j) target.run(j, LineOperation::synthesize, pass(target, j));
  target.first_axis(LineOperation::synthesize, out, spectra, items);
}

template class PaddedFft<float>;
template class PaddedFft<double>;

}  // namespace kplane::cpu
