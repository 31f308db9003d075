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
  // From here on the detector misses the grid, however far it is.
  const auto far = double(geometry.shape[j] + geometry.detector_shape[axis]);
  return Transform::StackedAxis{axis, j, Index(direction),
                                Index(std::round(std::clamp(first, -far, far)))};
}

}  // namespace

LayerLayout Layering::place(const Layout& array) const {
  LayerLayout layout{.steps = {array.strides[0]}};
  for (int level = 1; const auto& [axis, first, direction] : stacked) {
    layout.start += first * array.strides[axis];
    layout.steps[level++] = direction * array.strides[axis];
  }
  for (int axis : kept) {
    layout.shape[layout.dims] = array.shape[axis];
    layout.strides[layout.dims++] = array.strides[axis];
  }
  return layout;
}

Stack::Stack(const Geometry& geometry) {
  counts[0] = 1;
  views.kept.push_back(1);

  std::vector<int> rows, columns;
  PerAxis<bool> stacked{};
  for (int a = 0; a < geometry.rank; ++a) {
    const bool allowed = axes + 1 < geometry.rank && geometry.rank < geometry.dim &&
                         !geometry.multiplier && geometry.orthonormal;
    const auto pairing = allowed ? pair_axis(geometry, a) : std::nullopt;
    const Index samples = geometry.detector_shape[a];
    if (!pairing) {
      rows.push_back(a);
      views.kept.push_back(2 + a);
      continue;
    }
    pairings.push_back(*pairing);
    const auto [own, j, direction, first] = *pairing;
    const Index extent = geometry.shape[j];
    const Index begin = std::max<Index>(direction > 0 ? -first : first - extent + 1, 0);
    const Index end = std::min(direction > 0 ? extent - first : first + 1, samples);
    stacked[j] = true;
    counts[++axes] = std::max<Index>(end - begin, 0);
    views.stacked.push_back({2 + a, begin, 1});
    views.covered &= end - begin == samples;
    volume.stacked.push_back({1 + j, first + direction * begin, direction});
    volume.covered &= end - begin == extent;
  }

  for (int j = 0; j < geometry.dim; ++j) {
    if (stacked[j]) continue;
    columns.push_back(j);
    volume.kept.push_back(1 + j);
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
