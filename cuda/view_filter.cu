#include "view_filter.hpp"

#include "cpu/parallel.hpp"
#include "spectrum.cuh"
#include "support/memory.hpp"

namespace kplane::cuda {
namespace {

template <class T>
struct MultiplyJob {
  Responses<T> responses;
  Piece piece;
  Index rows;
  Index bins;
  Complex<T>* spectra;
};

/// A thread finds the multiplier of one bin, and applies it to several members of the batch.
template <class T>
__global__ void multiply_kernel(KPLANE_JOB MultiplyJob<T> job) {
  const Index entry = thread_number(), member_size = job.piece.views * job.rows * job.bins;
  if (entry >= member_size) return;
  const Responses<T>& responses = job.responses;
  const Index bin = entry % job.bins;
  const Index own = (job.piece.first_view + entry / (job.rows * job.bins)) * responses.per_view;
  T factor;
  if (responses.values) {
    factor = responses.values[own + bin];
  } else {
    const GainedBin<T> terms = responses.bins[bin];
    const T* gains = responses.gains + own;
    factor =
        terms.values[0] * gains[terms.directions[0]] + terms.values[1] * gains[terms.directions[1]];
  }
  for (Index member = blockIdx.y; member < job.piece.members; member += gridDim.y) {
    Complex<T>& value = job.spectra[member * member_size + entry];
    value = value * factor;
  }
}

template <class T>
struct TaperJob {
  Tapers<T> tapers;
  Piece piece;
  Index view_size;
  T* padded;
};

template <class T>
__global__ void taper_kernel(KPLANE_JOB TaperJob<T> job) {
  const Index i = thread_number(), item = i / job.view_size;
  if (item >= job.piece.members * job.piece.views) return;
  const auto& [values, period, stride] = job.tapers;
  job.padded[i] *=
      values[(job.piece.first_view + item % job.piece.views) * period + i / stride % period];
}

/// The measured samples go after the leading margin, so that the filtered ones start each line.
template <class T>
FftLayout shifted_layout(const FilterPlan<T>& plan) {
  FftLayout layout = plan.measured;
  for (int a = 0; a < layout.dims; ++a) layout.axes[a].origin = -plan.filtered.axes[a].origin;
  return layout;
}

/// A Response halves the outermost axis, and a spectrum here the innermost. For each bin, this
/// lists the entries of its frequency and of the mirror image, or −1 for one that the response
/// leaves out.
std::vector<std::array<Index, 2>> response_entries(const FftLayout& layout) {
  const int last = layout.dims - 1;
  PerAxis<Index> halved{}, bins{}, bin{};
  for (int a = 0; a <= last; ++a) halved[a] = layout.axes[a].count, bins[a] = layout.axes[a].period;
  bins[last] = bins[last] / 2 + 1;
  const PerAxis<Index> line_strides = dense_strides(halved, last);
  const auto entry = [&](const PerAxis<Index>& k) -> Index {
    if (k[0] >= halved[0]) return -1;
    return last ? response_entry(offset_of(k, line_strides, last), k[last], halved[last]) : k[0];
  };
  std::vector<std::array<Index, 2>> entries;
  do {
    PerAxis<Index> mirror{};
    for (int a = 0; a <= last; ++a) mirror[a] = bin[a] ? layout.axes[a].period - bin[a] : 0;
    entries.push_back({entry(bin), entry(mirror)});
  } while (advance(bin, bins, layout.dims));
  return entries;
}

template <class T>
Responses<T> upload_responses(const Call& call, Tables& tables, const FilterPlan<T>& plan,
                              Index views) {
  const auto entries = response_entries(plan.measured);
  std::vector<T> scratch(plan.scratch_size());
  const Response<T> common = plan.response(0, scratch.data());
  const auto half = [](const Response<T>& response, Index entry) {
    return entry < 0 ? 0 : response.values[entry] / 2;
  };

  // Each view has gains of its own, or a whole response, or they all share one.
  const Index count = plan.shared() ? 1 : views,
              size = common.gains ? plan.scratch_size() : std::ssize(entries);
  require_memory(double(count) * double(size) * sizeof(T), "the filters of the views");
  std::vector<T> values(count * size);
  cpu::parallel_for(count, [&](Index view) {
    std::vector<T> own(scratch.size());
    const Response<T> response = plan.response(view, own.data());
    for (Index i = 0; i < size; ++i) {
      values[view * size + i] = common.gains
                                    ? response.gains[i]
                                    : half(response, entries[i][0]) + half(response, entries[i][1]);
    }
  });
  if (!common.gains)
    return {.values = tables.add(call, values), .per_view = plan.shared() ? 0 : size};

  std::vector<GainedBin<T>> bins(entries.size());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    for (int side = 0; side < 2; ++side) {
      bins[i].values[side] = half(common, entries[i][side]);
      bins[i].directions[side] = common.directions[std::max<Index>(entries[i][side], 0)];
    }
  }
  return {.bins = tables.add(call, bins), .gains = tables.add(call, values), .per_view = size};
}

}  // namespace

template <class T>
ViewFilter<T>::ViewFilter(const Call& call, const Scan& scan, const FilterPlan<T>& plan)
    : fft_(call, shifted_layout(plan)),
      skipped_(plan.skipped),
      padded_shape_(scan.geometry().detector_shape),
      rows_(product(padded_shape_, skipped_)),
      responses_(upload_responses(call, tables_, plan, scan.geometry().views)) {
  for (int a = 0; a < plan.measured.dims; ++a)
    padded_shape_[skipped_ + a] = plan.measured.axes[a].period;
  const HalfField& half = scan.half_field();
  if (!half.applies()) return;
  const PaddedAxis<T>& axis = fft_.axis(half.axis - skipped_);
  std::vector<T> values;
  for (Index first = 0; first < std::ssize(half.tapers); first += axis.samples) {
    for (int slot = 0; slot < axis.period; ++slot)
      values.push_back(T(half.tapers[first + std::max(axis.sample_at(slot), 0)]));
  }
  tapers_ = {tables_.add(call, values), axis.period,
             dense_strides(padded_shape_, scan.geometry().rank)[half.axis]};
}

template <class T>
void ViewFilter<T>::taper(const Call& call, T* padded, const Piece& piece) const {
  const Index size = rows_ * fft_.padded.size;
  if (tapers_.values)
    launch(call, taper_kernel<T>, threads_for(piece.items() * size),
           {tapers_, piece, size, padded});
}

template <class T>
Samples<T> ViewFilter<T>::filtered(FftArrays<T> arrays, const Piece& piece) const {
  return Samples<T>::dense_views(arrays.padded, padded_shape_, skipped_ + fft_.padded.dims,
                                 piece.views, {0, piece.members, 0, piece.views});
}

template <class T>
Samples<T> ViewFilter<T>::by_rows(Samples<T> views) const {
  for (int a = 0; a < skipped_; ++a) views = views.split(padded_shape_[a]);
  return views;
}

template <class T>
void ViewFilter<T>::multiply(const Call& call, Complex<T>* spectra, const Piece& piece) const {
  Grid grid = threads_for(piece.views * rows_ * fft_.spectrum.size);
  grid.y = ceil_div(piece.members, 4);
  launch(call, multiply_kernel<T>, grid, {responses_, piece, rows_, fft_.spectrum.size, spectra});
}

template <class T>
void ViewFilter<T>::apply(Call& call, const Samples<T>& measured, FftArrays<T> arrays,
                          const Piece& piece) const {
  fft_.pad(call, by_rows(measured), arrays.padded, piece.items() * rows_);
  taper(call, arrays.padded, piece);
  fft_.forward(call, arrays, piece.items() * rows_);
  multiply(call, arrays.spectra, piece);
  fft_.inverse(call, arrays, piece.items() * rows_);
}

template <class T>
void ViewFilter<T>::copy_out(const Call& call, FftArrays<T> arrays, const Samples<T>& out,
                             const Piece& piece) const {
  fft_.crop(call, arrays.padded, by_rows(out), piece.items() * rows_);
}

template <class T>
void ViewFilter<T>::clear(const Call& call, FftArrays<T> arrays, const Piece& piece) const {
  call.zero(arrays.padded, piece.items() * rows_ * fft_.padded.size);
}

template <class T>
void ViewFilter<T>::transpose(Call& call, FftArrays<T> arrays, const Samples<T>& measured,
                              const Piece& piece) const {
  fft_.forward(call, arrays, piece.items() * rows_);
  multiply(call, arrays.spectra, piece);
  fft_.inverse(call, arrays, piece.items() * rows_);
  taper(call, arrays.padded, piece);
  fft_.unpad(call, arrays.padded, by_rows(measured), piece.items() * rows_);
}

template class ViewFilter<float>;
template class ViewFilter<double>;

}  // namespace kplane::cuda
