#include "transform/stack.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace kplane {
namespace {

// Only differences that no tolerance can see are ignored.
constexpr double kExact = 1e-15;

std::optional<Transform::StackedAxis> pair_axis(const Geometry& geometry, int axis) {
  const double* row = geometry.row(0, axis);
  const int j = int(
      std::ranges::max_element(row, row + geometry.dim, {}, [](double x) { return std::abs(x); }) -
      row);
  const double direction = std::copysign(1.0, row[j]), spacing = geometry.spacing[j];
  if (std::abs(geometry.detector_spacing[axis] / spacing - 1) > kExact) return {};
  const double first = double(geometry.shape[j] - 1) / 2 +
                       direction * (geometry.offset(0, axis) / spacing -
                                    double(geometry.detector_shape[axis] - 1) / 2);
  if (std::abs(first - std::round(first)) > 100 * kExact) return {};
  for (Index p = 0; p < geometry.views; ++p) {
    if (geometry.offset(p, axis) != geometry.offset(0, axis)) return {};
    for (int i = 0; i < geometry.dim; ++i) {
      if (std::abs(geometry.row(p, axis)[i] - (i == j ? direction : 0)) > kExact) return {};
    }
  }
  return Transform::StackedAxis{axis, j, Index(direction), Index(std::round(first))};
}

void add_axis(LayerLayout& layout, Index extent, Index stride) {
  layout.shape[layout.dims] = extent;
  layout.strides[layout.dims++] = stride;
}

}  // namespace

Stack::Stack(const Geometry& geometry) {
  const PerAxis<Index> grid_strides = dense_strides(geometry.shape, geometry.dim);
  const PerAxis<Index> detector_strides = dense_strides(geometry.detector_shape, geometry.rank);
  counts[0] = 1;
  volume.size = volume.steps[0] = geometry.volume_size();
  views.size = views.steps[0] = geometry.views * geometry.view_size();
  add_axis(views, geometry.views, geometry.view_size());

  std::vector<int> rows, columns;
  PerAxis<bool> stacked{};
  for (int a = 0; a < geometry.rank; ++a) {
    const bool allowed = axes + 1 < geometry.rank && geometry.rank < geometry.dim &&
                         !geometry.multiplier && geometry.orthonormal;
    const auto pairing = allowed ? pair_axis(geometry, a) : std::nullopt;
    const Index samples = geometry.detector_shape[a];
    if (!pairing) {
      rows.push_back(a);
      add_axis(views, samples, detector_strides[a]);
      continue;
    }
    pairings.push_back(*pairing);
    const auto [own, j, direction, first] = *pairing;
    const Index extent = geometry.shape[j];
    const Index begin = std::max<Index>(direction > 0 ? -first : first - extent + 1, 0);
    const Index end = std::min(direction > 0 ? extent - first : first + 1, samples);
    stacked[j] = true;
    counts[++axes] = std::max<Index>(end - begin, 0);
    views.start += begin * detector_strides[a];
    views.steps[axes] = detector_strides[a];
    views.covered &= end - begin == samples;
    volume.start += (first + direction * begin) * grid_strides[j];
    volume.steps[axes] = direction * grid_strides[j];
    volume.covered &= end - begin == extent;
  }

  for (int j = 0; j < geometry.dim; ++j) {
    if (stacked[j]) continue;
    columns.push_back(j);
    add_axis(volume, geometry.shape[j], grid_strides[j]);
    layer.shape[layer.dim] = geometry.shape[j];
    layer.spacing[layer.dim++] = geometry.spacing[j];
  }
  for (int a : rows) {
    layer.detector_shape[layer.rank] = geometry.detector_shape[a];
    layer.detector_spacing[layer.rank++] = geometry.detector_spacing[a];
  }
  layer.views = geometry.views;
  layer.orthonormal = geometry.orthonormal;
  layer.multiplier = geometry.multiplier;
  for (Index p = 0; p < geometry.views; ++p) {
    for (int a : rows) {
      layer.offsets.push_back(geometry.offset(p, a));
      for (int j : columns) layer.matrices.push_back(geometry.row(p, a)[j]);
    }
  }
}

}  // namespace kplane
