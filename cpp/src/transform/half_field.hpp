// A full turn whose detector is off centre measures the lines near the axis twice, and the others
// once. Each view is then weighted along the detector before it is filtered.
#pragma once

#include <vector>

#include "transform/coverage.hpp"

namespace kplane {

struct HalfField {
  HalfField(const Geometry& geometry, const Coverage& coverage);

  /// Whether the scan is one. If not, the rest is empty.
  bool applies() const { return !tapers.empty(); }

  int axis = 0;  // of the detector
  /// Views × that axis's samples. It rises smoothly from 0 at the near edge, and the two samples of
  /// a line add up to 2.
  std::vector<double> tapers;
  /// The views' shares of the full turn, on which A and −A differ.
  std::vector<double> weights;
};

}  // namespace kplane
