#pragma once

#include <functional>
#include <span>
#include <vector>

#include "math/radial_table.hpp"

namespace kplane {

/// Builds and owns a math::RadialTable.
class RadialPieces {
 public:
  /// Covers the radii below `range`. sample(r, out) writes each function, on several threads.
  RadialPieces(int functions, double range,
               const std::function<void(double, std::span<double>)>& sample);

  math::RadialTable table() const { return {pieces_.data(), functions_, count_}; }

 private:
  int functions_;
  int count_;
  std::vector<double> pieces_;
};

}  // namespace kplane
