#include "transform/slice_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cpu/parallel.hpp"
#include "math/slice.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

// The grid's band is a closed box. Its faces must survive the rounding of frames and spacings.
constexpr double kBandSlack = 1e-6;

FftLayout view_layout(const Geometry& geometry) {
  FftLayout layout{.dims = geometry.rank};
  for (int a = 0; a < geometry.rank; ++a) {
    const Index samples = geometry.detector_shape[a], period = geometry.period(a);
    const Index first = a ? -(period / 2) : 0;
    layout.axes[a] = {samples, period, samples / 2, first, period / 2 - first + 1};
  }
  layout.allot();
  return layout;
}

/// Roughly how many of the views' frequencies fall inside the grid's band.
double count_points(const Geometry& geometry, const FftLayout& view) {
  const double finest = *std::min_element(&geometry.spacing[0], &geometry.spacing[geometry.dim]);
  double points = double(geometry.views);
  for (int a = 0; a < view.dims; ++a) {
    points *= double(view.axes[a].count) * std::min(1.0, geometry.detector_spacing[a] / finest);
  }
  return points;
}

template <class T>
void lay_out_multiplier(const std::vector<double>& values, SlicePlan<T>& plan) {
  const FftAxis& last = plan.view.axes[plan.rank - 1];
  PerAxis<Index> shape{};
  for (int a = 0; a < plan.rank; ++a) shape[a] = plan.view.axes[a].period / 2 + 1;
  const Index length = std::exchange(shape[plan.rank - 1], last.count);
  plan.multiplier_strides = dense_strides(shape, plan.rank);
  plan.multiplier.reserve(product(shape, plan.rank));
  for (Index line = 0; line < std::ssize(values); line += length) {
    for (Index k = last.first; k < last.first + last.count; ++k)
      plan.multiplier.push_back(T(values[line + std::abs(k)]));
  }
  const auto [least, most] = std::ranges::minmax(plan.multiplier);
  require(std::isnormal(std::max(-least, most)) || values.size() == 1,
          "with this spacing the operator's symbol is out of the range of ",
          sizeof(T) == 4 ? "float32" : "float64", ": use other units");
}

}  // namespace

template <class T>
SlicePlan<T>::SlicePlan(const Geometry& geometry, double tol)
    : dim(geometry.dim), rank(geometry.rank), views(geometry.views), view(view_layout(geometry)) {
  gridding = choose_gridding<T>(geometry.shape, dim, count_points(geometry, view), tol);

  PerAxis<double> reach{};
  steps.resize(views * rank * dim);
  phases.resize(views * rank);
  for (Index p = 0; p < views; ++p) {
    cpu::look_now_and_then(p);
    PerAxis<double> corner{};
    for (int a = 0; a < rank; ++a) {
      const FftAxis& axis = view.axes[a];
      const double length = double(axis.period) * geometry.detector_spacing[a];
      double shift =
          geometry.offset(p, a) + origin_position(axis.samples, geometry.detector_spacing[a]);
      for (int j = 0; j < dim; ++j) {
        const double entry = geometry.row(p, a)[j];
        const double step = entry * double(gridding.periods[j]) * (geometry.spacing[j] / length);
        steps[(p * rank + a) * dim + j] = step;
        corner[j] += std::abs(step) * double(axis.period) / 2;
        shift -= entry * origin_position(geometry.shape[j], geometry.spacing[j]);
      }
      phases[p * rank + a] = 2 * math::kPi * shift / length;
    }
    for (int j = 0; j < dim; ++j) reach[j] = std::max(reach[j], corner[j]);
  }

  grid.dims = dim;
  for (int j = 0; j < dim; ++j) {
    const Index samples = geometry.shape[j], period = gridding.periods[j];
    band[j] = std::min(double(period) / 2 * (1 + kBandSlack), reach[j] + 1);
    const int width = gridding.taps(j).window.width;
    const auto first_tap = [&](double cell) {
      return Index(std::floor(cell + math::tap_shift(width)));
    };
    // Rounding may put a point a hair outside the band.
    const Index first = first_tap((j ? -band[j] : 0) - 0.01);
    const Index end = first_tap(band[j] + 0.01) + (j == dim - 1 ? padded_taps<T>(width) : width);
    grid.axes[j] = {samples, period, samples / 2, first, end - first};
  }
  grid.allot();
  for (int j = 0; j < dim; ++j) {
    for (Index i = 0; i < geometry.shape[j]; ++i) {
      cpu::look_now_and_then(i);
      corrections[j].push_back(T(gridding.correction(j, i - grid.axes[j].origin)));
    }
  }

  if (geometry.multiplier) lay_out_multiplier(*geometry.multiplier, *this);
  forward_scale = backproject_scale = 1;
  for (int a = 0; a < rank; ++a) {
    const FftAxis& axis = view.axes[a];
    for (Index k = axis.first; k < axis.first + axis.count; ++k) {
      series_weights[a].push_back(T(math::series_weight(k, axis.period, a == 0)));
    }
    backproject_scale /= double(axis.period);
  }
  for (int j = 0; j < dim; ++j) {
    forward_scale *= geometry.spacing[j] / (j < rank ? geometry.detector_spacing[j] : 1);
  }
  forward_scale *= backproject_scale;
  require(std::isnormal(T(forward_scale)),
          "with this spacing the integrals are out of the range of ",
          sizeof(T) == 4 ? "float32" : "float64", ": use other units");
}

template struct SlicePlan<float>;
template struct SlicePlan<double>;

}  // namespace kplane
