// The smoothing kernel of the projectors,
//
//   κ(r) = (2π)^(−d/2) (b/r)^(d/2) J_(d/2)(b r) · exp(−(r/w)²/2),   b = 3/4, w = 32.
//
// Its spectrum is a ball of radius b blurred by a Gaussian: 1 up to |ω| = 1/2, and 0 from 1 on.
#pragma once

#include <vector>

#include "native/radial_pieces.hpp"

namespace kplane {

/// Above this dimension the blur would reach |ω| = 1/2, so κ keeps the spectrum that it has here.
constexpr Index kLargestKappaDim = 100;

class KappaSpectrum {
 public:
  /// It is 1 below the first and 0 above the second, to rounding.
  static constexpr double kFlatUntil = 0.35, kEnd = 1.05;

  /// Each takes milliseconds to compute, and is kept.
  static const KappaSpectrum& of(Index dim);

  /// One less the spectrum, which keeps its digits where it is small.
  double stopped(double frequency) const;

 private:
  explicit KappaSpectrum(Index dim);

  std::vector<double> samples_;
};

/// The terms of κ up to a degree, in the sense of math/stable_kernel.hpp.
RadialPieces tabulate_kappa(Index dim, int degree);

}  // namespace kplane
