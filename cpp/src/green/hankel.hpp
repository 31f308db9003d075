// What fixes the Hankel transform of hankel.cpp, for others that must agree with it.
#pragma once

#include <cmath>

#include "green/symbol.hpp"
#include "math/portable.hpp"

namespace kplane {

/// The node of kFrequencies at ω = 1.
constexpr Index kUnitFrequency = Index{-kFrequencies.first_octave} * LogGrid::kPerOctave;

/// How H = ω^m / L ends, and which Taylor terms of Λ that makes the integral leave out.
struct HankelEnds {
  HankelEnds(double zero_order, double growth, Index rank)
      : low_power(double(rank) - zero_order), high_power(double(rank) - growth) {
    // Subtract the terms whose integrals diverge at the origin. Where one converges at infinity it
    // is subtracted there too, so that ρ(0) = 0 and a pure power gives the closed form.
    while (low_power + 2 * low_terms <= 0) ++low_terms;
    while (high_terms < low_terms && high_power + 2 * high_terms < 0) ++high_terms;
  }

  double low_power;    // of H at the origin
  double high_power;   // and at infinity
  int low_terms = 0;   // Taylor terms subtracted for ω < 1
  int high_terms = 0;  // and for ω ≥ 1
};

/// The sum of a power ω^(±decay) over the nodes beyond one where it is 1.
inline double geometric_tail(double decay) { return 1 / std::expm1(decay * LogGrid::kStep); }

/// The logarithm of step · S(m) / (2π)^m, the factor of the sum over frequencies.
inline double log_hankel_measure(Index rank) {
  const double m = double(rank);
  const double log_sphere = std::log(2.0) + m / 2 * std::log(math::kPi) - std::lgamma(m / 2);
  return log_sphere - m * std::log(2 * math::kPi) + std::log(LogGrid::kStep);
}

}  // namespace kplane
