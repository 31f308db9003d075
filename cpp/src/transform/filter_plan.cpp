#include "transform/filter_plan.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/parallel.hpp"
#include "math/filter.hpp"
#include "math/slice.hpp"
#include "support/errors.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

/// One frequency of a view's padded spectrum.
struct Frequency {
  Index entry;            // in a response
  PerAxis<Index> bins;    // without their signs
  PerAxis<double> omega;  // in radians a unit of length
  double weight;          // in the inverse FFT
};

/// Whether every view has the first one's oblique axes, up to a rotation among them.
bool same_axes(const Coverage& coverage, int detector_rank) {
  const Index size = coverage.rank * detector_rank;
  const double* first = coverage.oblique_axes.data();
  for (Index p = 1; p < coverage.views; ++p) {
    double overlap = 0;
    for (Index a = 0; a < size; a += detector_rank) {
      for (Index b = 0; b < size; b += detector_rank) {
        overlap += std::pow(
            std::inner_product(first + a, first + a + detector_rank, first + p * size + b, 0.0), 2);
      }
    }
    if (coverage.rank - overlap > 1e-10) return false;
  }
  return true;
}

double mean_gain(const DensityGains& gains, Index view) {
  const float* values = gains.of_view(view);
  return std::reduce(values, values + gains.map.size(), 0.0) / double(gains.map.size());
}

}  // namespace

template <class T>
FilterPlan<T>::FilterPlan(const Scan& scan, const Margins& margins, Window window)
    : skipped(int(std::ranges::find(scan.coverage().filtered, true) -
                  scan.coverage().filtered.begin())),
      geometry_(scan.geometry()),
      coverage_(scan.coverage()),
      gains_(scan.gains()),
      window_(window) {
  const Geometry& geometry = geometry_;
  const Coverage& coverage = coverage_;
  const int dims = measured.dims = filtered.dims = geometry.rank - skipped;
  PerAxis<Index> room{}, counts{};
  for (int a = 0; a < dims; ++a) {
    const Index samples = geometry.detector_shape[skipped + a];
    const Index before = margins.before[skipped + a], after = margins.after[skipped + a];
    const Index wide = before + samples + after;
    // No distance from a measured sample to a filtered one may pass half the period. At m = d there
    // is only the taper, which is short.
    Index padding = samples + 2 * std::max(before, after);
    if (geometry.rank == geometry.dim) padding = window == Window::none ? 0 : 8;
    if (!coverage.filtered[skipped + a]) padding = 0;
    const Index period = cheapest_length(samples + padding, a == 0, a + 1 < dims ? 6 : 1),
                count = a ? period : period / 2 + 1;
    const Index lead = before + (period - wide) / 2;
    measured.axes[a] = {samples, period, 0, 0, count, lead, period - samples - lead};
    filtered.axes[a] = {wide, period, before, 0, count};
    room[a] = a > 0 && a == dims - 1 ? wide : count;
    counts[a] = count;
  }
  require_memory(3 * sizeof(T) * product<double>(counts, dims),
                 "the padded views for this detector_shape");
  measured.allot(room);
  filtered.allot(room);

  base_.resize(dims == 1 ? counts[0]
                         : round_up(product(counts, dims - 1), kResponseBlock) * counts[dims - 1]);
  per_view_ = !gains_.values.empty() || !geometry.orthonormal;
  if (coverage.oblique_axes.empty()) {
    tabulate_aligned();
  } else {
    ball_.emplace(coverage.dim - coverage.rank, coverage.rank);
    per_view_ = per_view_ || !same_axes(coverage, geometry.rank);

    write_oblique(0, base_.data());
  }
  const T peak = std::ranges::max(base_);
  require(std::isfinite(peak) && std::isnormal(peak),
          "with this detector_spacing the filter is out of the range of ",
          sizeof(T) == 4 ? "float32" : "float64", ": use other units");
}

template <class T>
template <class Visit>
void FilterPlan<T>::for_frequencies(const Visit& visit) const {
  const int dims = measured.dims;
  double scale = math::inversion_constant(coverage_.dim, coverage_.rank);
  PerAxis<double> unit{};
  for (int a = 0; a < dims; ++a) {
    scale /= double(measured.axes[a].period);
    unit[a] = 2 * math::kPi / (double(measured.axes[a].period) * spacing(a));
  }

  PerAxis<Index> shape{}, index{};
  for (int a = 0; a < dims; ++a) shape[a] = measured.axes[a].count;
  Frequency frequency{};
  Index line = 0;
  do {
    for (int a = 0; a < dims; ++a) {
      const Index bin = index[a], period = measured.axes[a].period;
      const Index k = 2 * bin > period ? bin - period : bin;
      frequency.bins[a] = std::abs(k);
      frequency.omega[a] = double(k) * unit[a];
    }
    frequency.weight =
        scale * math::series_weight(frequency.bins[0], measured.axes[0].period, true);
    const Index k = index[dims - 1];
    frequency.entry = dims == 1 ? k : response_entry(line, k, shape[dims - 1]);
    line += k + 1 == shape[dims - 1];
    cpu::look_now_and_then(k);
    visit(frequency);
  } while (advance(index, shape, dims));
}

template <class T>
void FilterPlan<T>::tabulate_aligned() {
  const int rank = coverage_.rank;
  PerAxis<int> axes{};
  PerAxis<Index> periods{}, halves{};
  PerAxis<double> steps{};
  for (int a = 0, r = 0; a < measured.dims; ++a) {
    if (!coverage_.filtered[skipped + a]) continue;
    periods[r] = measured.axes[a].period, halves[r] = periods[r] / 2 + 1, steps[r] = spacing(a);
    axes[r++] = a;
  }
  const std::vector<double> ramp = box_ramp(coverage_.dim - rank, rank, periods, steps);
  const PerAxis<Index> strides = dense_strides(halves, rank);

  math::CubeMap fine{rank, gains_.map.cells * (rank == 2 ? 8 : 2)};
  if (fine.size() >= UINT16_MAX) fine = gains_.map;
  std::vector<std::uint16_t> numbers(per_view_ ? fine.size() : 0);
  // Kernels read whole registers of these.
  if (per_view_) direction_of_.resize(base_.size() + kResponseBlock);
  for_frequencies([&](const Frequency& frequency) {
    Index entry = 0;
    double omega[kMaxDim] = {}, square = 0;
    for (int r = 0; r < rank; ++r) {
      entry += frequency.bins[axes[r]] * strides[r];
      omega[r] = frequency.omega[axes[r]];
      square += omega[r] * steps[r] * omega[r] * steps[r];
    }
    base_[frequency.entry] =
        T(frequency.weight * ramp[entry] * math::taper(window_, std::sqrt(square) / math::kPi));
    if (!per_view_ || entry == 0) return;
    const Index node = fine.nearest(omega);
    if (numbers[node] == 0) {
      fine.direction(node, omega);
      gains_.map.for_corners(
          omega, [&](Index corner, double share) { corners_.push_back({int(corner), T(share)}); });
      numbers[node] = std::uint16_t(directions());
    }
    direction_of_[frequency.entry] = numbers[node];
  });
}

template <class T>
void FilterPlan<T>::write_oblique(Index view, T* response) const {
  const int rank = coverage_.rank, dims = measured.dims, pitch = geometry_.rank;
  const double* axes = &coverage_.oblique_axes[view * rank * pitch + skipped];
  // The largest ball in the filtered directions that stays inside one period.
  double radius = HUGE_VAL;
  for (int a = 0; a < dims; ++a) {
    double square = 1e-100;
    for (int r = 0; r < rank; ++r) square += axes[r * pitch + a] * axes[r * pitch + a];
    radius =
        std::min(radius, double(measured.axes[a].period) * spacing(a) / (2 * std::sqrt(square)));
  }
  const double jacobian = geometry_.orthonormal ? 1 : coverage_.jacobians[view];
  const bool gained = !gains_.values.empty();
  for_frequencies([&](const Frequency& frequency) {
    double omega[kMaxDim] = {}, square = 0;
    for (int r = 0; r < rank; ++r) {
      for (int a = 0; a < dims; ++a) omega[r] += axes[r * pitch + a] * frequency.omega[a];
      square += omega[r] * omega[r];
    }
    double value = jacobian * frequency.weight * (*ball_)(std::sqrt(square), radius);
    if (gained)
      value *= square > 0 ? gains_.map.interpolate(gains_.of_view(view), omega)
                          : mean_gain(gains_, view);
    if (window_ != Window::none) {
      double sampled = 0;
      for (int a = 0; a < dims; ++a) {
        double part = 0;
        for (int r = 0; r < rank; ++r) part += axes[r * pitch + a] * omega[r] * spacing(a);
        // A matrix has stretched the axes, so there the taper goes by the detector's own frequency.
        if (!geometry_.orthonormal) part = frequency.omega[a] * spacing(a);
        sampled += part * part;
      }
      value *= math::taper(window_, std::sqrt(sampled) / math::kPi);
    }
    response[frequency.entry] = T(value);
  });
}

template <class T>
Index FilterPlan<T>::scratch_size() const {
  if (!per_view_) return 0;
  return ball_ ? std::ssize(base_) : 1 + directions();
}

template <class T>
Response<T> FilterPlan<T>::response(Index view, T* scratch) const {
  if (!per_view_) return {base_.data()};
  if (ball_) {
    write_oblique(view, scratch);
    return {scratch};
  }
  scratch[0] = T(mean_gain(gains_, view));
  interpolate_gains<1>(gains_.of_view(view), scratch);
  return {base_.data(), scratch, direction_of_.data()};
}

template <class T>
Response<T> FilterPlan<T>::response_across(Index first, T* scratch) const {
  T* by_node = scratch + kResponseBlock * scratch_size();
  for (Index i = 0, nodes = gains_.map.size(); i < kResponseBlock; ++i) {
    const Index view = wrap(first + i, coverage_.views);
    scratch[i] = T(mean_gain(gains_, view));
    const float* gains = gains_.of_view(view);
    for (Index node = 0; node < nodes; ++node) by_node[node * kResponseBlock + i] = gains[node];
  }
  interpolate_gains<kResponseBlock>(by_node, scratch);
  return {base_.data(), scratch, direction_of_.data(), true};
}

template <class T>
template <Index kViews, class Gain>
void FilterPlan<T>::interpolate_gains(const Gain* gains, T* by_direction) const {
  using Row = Eigen::Array<T, kViews, 1>;
  const auto term = [gains](Corner corner) -> Row {
    return corner.share *
           Eigen::Array<Gain, kViews, 1>::Map(gains + corner.node * kViews).template cast<T>();
  };
  const Corner* corner = corners_.data();
  for (Index i = 1, count = directions(), pairs = 1 << (coverage_.rank - 2); i <= count; ++i) {
    Row sum = Row::Zero();
    for (Index k = 0; k < pairs; ++k, corner += 2) sum += term(corner[0]) + term(corner[1]);
    Row::Map(by_direction + i * kViews) = sum;
  }
}

template class FilterPlan<float>;
template class FilterPlan<double>;

}  // namespace kplane
