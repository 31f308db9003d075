#include "transform/geometry.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frames/validate.hpp"
#include "support/errors.hpp"
#include "support/memory.hpp"
#include "transform/fft_layout.hpp"
#include "transform/small_matrix.hpp"

namespace kplane {
namespace {

constexpr double kTightestTolerance = 1e-13;

/// Rounds a length in samples up, forgiving what the rounding of frames may have added to it.
Index whole_samples(double length) {
  require_memory(4 * length, "a detector axis that spans the shadow and the detector_offset");
  return Index(std::ceil(length * (1 - 2e-6)));
}

/// Repeats a single value `count` times.
template <class T>
void broadcast(std::vector<T>& values, Index count, std::string_view name) {
  require(values.size() == 1 || std::ssize(values) == count, name,
          " must be a number or have shape (", count, ",), got ", values.size(), " values");
  values.resize(count, T(values[0]));
}

void resolve_spacing(std::vector<double>& spacing, Index axes, std::string_view name) {
  broadcast(spacing, axes, name);
  require_finite(spacing, name);
  for (double step : spacing) {
    require(step >= 1e-100 && step <= 1e100, name, " must be positive, from 1e-100 to 1e100, got ",
            step);
  }
}

void check_extents(const std::vector<Index>& shape, std::string_view name) {
  double size = 1;
  for (Index extent : shape) {
    require(extent >= 1, name, " must be positive, got ", ShapeText{shape});
    size *= double(extent);
  }
  if (size > 0x1p48) fail<TooLarge>(name, " ", ShapeText{shape}, " cannot fit in any memory");
}

void resolve_offsets(std::vector<double>& offsets, Index views, Index rank) {
  const Index given = std::ssize(offsets);
  require(given == 1 || given == rank || given == views * rank,
          "detector_offset must be a number or have shape (m,) or (P, m), got ", given, " values");
  require_finite(offsets, "detector_offset");
  offsets.resize(views * rank);
  for (Index i = given; i < views * rank; ++i) offsets[i] = offsets[i - given];
}

/// Checks matrices B. Along each detector axis, gives the shortest that any of them makes a unit
/// wavelength: ω = B⁺ᵀξ, so that is one over the longest column of B⁺.
std::vector<double> resolved_lengths(const std::vector<double>& matrices, Index rank, Index dim) {
  require_finite(matrices, "matrices");
  std::vector<double> lengths(rank, HUGE_VAL);
  for (Index p = 0; p < std::ssize(matrices) / (rank * dim); ++p) {
    SmallMatrix rows = Eigen::Map<const SmallMatrix>(&matrices[p * rank * dim], rank, dim);
    PerAxis<double> norms{};
    for (Index a = 0; a < rank; ++a) rows.row(a) /= norms[a] = rows.row(a).norm();
    const SmallMatrix inverse = SmallMatrix(rows.lazyProduct(rows.transpose())).inverse();
    for (Index a = 0; a < rank; ++a) {
      require(inverse(a, a) > 0 && inverse(a, a) < 1e12,
              "matrices must have full rank, but the rows of number ", p,
              " are dependent, or within 1e-6 of it");
      lengths[a] = std::min(lengths[a], norms[a] / std::sqrt(inverse(a, a)));
    }
  }
  return lengths;
}

void check_weights(const std::vector<double>& weights, Index views) {
  if (weights.empty()) return;
  require(std::ssize(weights) == views, "weights must have shape (", views, ",), got ",
          weights.size(), " values");
  require_finite(weights, "weights");
  const auto [least, most] = std::ranges::minmax(weights);
  require(least >= 0 && most > 0, "weights must not be negative, nor all zero");
}

}  // namespace

TransformSpec resolve(TransformSpec spec) {
  const Index dim = std::ssize(spec.shape), rank = spec.rank;
  require(1 <= dim && dim <= kMaxDim, "shape must have from 1 to ", kMaxDim, " axes, got ", dim);
  check_extents(spec.shape, "shape");
  require(
      1 <= rank && rank <= dim && !spec.frames.empty() && spec.frames.size() % (rank * dim) == 0,
      "frames must have shape (P, m, ", dim, ") with P >= 1 and 1 <= m <= ", dim,
      ", got m = ", rank, " and ", spec.frames.size(), " values");
  const Index views = std::ssize(spec.frames) / (rank * dim);
  require(spec.tol >= kTightestTolerance && spec.tol < 1, "tol must be a tolerance from ",
          kTightestTolerance, " to less than 1, got ", spec.tol);
  resolve_spacing(spec.spacing, dim, "spacing");
  if (spec.orthonormal) clean_frames(spec.frames, rank, dim);
  std::vector<double> resolved =
      spec.orthonormal ? std::vector{1.0} : resolved_lengths(spec.frames, rank, dim);
  for (double& length : resolved) length *= std::ranges::min(spec.spacing);
  if (spec.detector_spacing.empty()) spec.detector_spacing = resolved;
  resolve_spacing(spec.detector_spacing, rank, "detector_spacing");
  resolve_offsets(spec.detector_offset, views, rank);
  check_weights(spec.weights, views);
  if (spec.detector_shape.empty()) {
    const Geometry geometry(spec);
    for (int a = 0; a < rank; ++a) {
      const double half = std::max(geometry.reach(a, -1), geometry.reach(a, 1));
      spec.detector_shape.push_back(std::max<Index>(whole_samples(2 * half), 1));
    }
  }
  broadcast(spec.detector_shape, rank, "detector_shape");
  check_extents(spec.detector_shape, "detector_shape");
  return spec;
}

Geometry::Geometry(const TransformSpec& spec)
    : dim(int(spec.shape.size())),
      rank(int(spec.rank)),
      views(std::ssize(spec.frames) / (rank * dim)),
      orthonormal(spec.orthonormal),
      matrices(spec.frames),
      offsets(spec.detector_offset) {
  std::ranges::copy(spec.shape, shape.begin());
  std::ranges::copy(spec.spacing, spacing.begin());
  std::ranges::copy(spec.detector_shape, detector_shape.begin());
  std::ranges::copy(spec.detector_spacing, detector_spacing.begin());
}

double Geometry::shadow(Index view, int axis) const {
  double length = 0;
  for (int j = 0; j < dim; ++j)
    length += std::abs(row(view, axis)[j]) * double(shape[j]) * spacing[j];
  return length / 2;
}

double Geometry::reach(int axis, int side) const {
  double farthest = 0;
  for (Index p = 0; p < views; ++p) {
    farthest = std::max(farthest, shadow(p, axis) - side * offset(p, axis));
  }
  return farthest / detector_spacing[axis];
}

Index Geometry::period(int axis) const {
  const double apart = std::max(reach(axis, -1), reach(axis, 1)) + double(detector_shape[axis]) / 2;
  return fast_length(std::max(detector_shape[axis], whole_samples(apart)));
}

Margins covering_margins(const Geometry& geometry, const PerAxis<bool>& axes) {
  Margins margins;
  for (int a = 0; a < geometry.rank; ++a) {
    if (!axes[a]) continue;
    const auto missing = [&](int side) {
      const Index excess = whole_samples(2 * geometry.reach(a, side)) - geometry.detector_shape[a];
      return std::max<Index>((excess + 1) / 2, 0);
    };
    margins.before[a] = missing(-1);
    margins.after[a] = missing(1);
  }
  return margins;
}

Geometry with_margins(Geometry geometry, const Margins& margins) {
  for (int a = 0; a < geometry.rank; ++a) {
    geometry.detector_shape[a] += margins.before[a] + margins.after[a];
    const double shift =
        double(margins.after[a] - margins.before[a]) / 2 * geometry.detector_spacing[a];
    for (Index p = 0; p < geometry.views; ++p) geometry.offsets[p * geometry.rank + a] += shift;
  }
  return geometry;
}

}  // namespace kplane
