// Checks that atoms, polynomials and networks share.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "device/scan.hpp"
#include "kplane/frames.hpp"
#include "support/errors.hpp"
#include "views/dense.hpp"

namespace kplane {

template <class Values>
void require_size(const Values& values, Index rows, Index columns, std::string_view name) {
  require(double(values.size()) == double(rows) * double(columns), name, " must have shape (", rows,
          ", ", columns, "), got ", values.size(), " values");
}

inline Index count_atoms(std::span<const double> frames, std::span<const double> offsets,
                         Index rank, Index dim) {
  const Index count = std::ssize(frames) / frame_values(1, rank, dim);
  require(std::ssize(frames) == count * rank * dim, "frames must have shape (N, ", rank, ", ", dim,
          "), got ", frames.size(), " values");
  require_size(offsets, count, rank, "offsets");
  return count;
}

template <class T>
View<const T> as_points(const View<const T>& points, Index dim) {
  return shaped(points, {kAnyCount, dim}, "X");
}

/// Returns one finite value for each feature: `fill` where none are given.
inline std::vector<double> per_feature(std::vector<double> values, Index dim, double fill,
                                       std::string_view name) {
  if (values.empty()) values.assign(dim, fill);
  require(std::ssize(values) == dim, name, " must have shape (", dim, ",), got ", values.size(),
          " values");
  require_finite(values, name);
  return values;
}

inline std::vector<double> feature_scales(std::vector<double> scale, Index dim) {
  scale = per_feature(std::move(scale), dim, 1, "scale");
  for (double value : scale) {
    require(value > 0 && std::isnormal(value), "scale must be positive, got ", value);
  }
  return scale;
}

}  // namespace kplane
