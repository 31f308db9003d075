// The biorthogonal projector onto polynomials. docs/native-space.md defines it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kplane/network.hpp"
#include "kplane/polynomial.hpp"

namespace kplane {

/// A function on R^dim that can be asked for anywhere within |x| ≤ 300.
struct Function {
  /// Given points shaped (M, dim), it writes values shaped (M, outputs). It runs on the calling
  /// thread, and what it throws passes through.
  std::function<void(std::span<const double>, std::span<double>)> evaluate;
  Index outputs = 1;
};

struct Quadrature {
  /// The spacing of one lattice. With 0, lattices are refined where the function needs it.
  double step = 0;
  /// The error, relative to the largest coefficient, at which that refinement stops.
  double tol = 1e-6;
};

/// Functions on a centred grid, which are zero outside it.
struct GridSamples {
  View<const double> values;  // (outputs, *shape)
  std::vector<Index> shape;
  std::vector<double> spacing;  // one for each axis
  Index outputs = 1;
};

/// P f = Σ ⟨m*_n, f⟩ m_n, with m_n = xⁿ / n! in the order of Polynomial. Immutable, cheap to copy
/// and safe to share between threads. It works in float64 on the host.
class KPLANE_API PolynomialProjector {
 public:
  /// Degree −1 projects everything to zero.
  PolynomialProjector(Index dim, Index degree);

  Index dim() const;
  Index degree() const;

  /// The multi-indices n, shaped (monomials, dim).
  std::vector<Index> exponents() const;

  /// n! for each. The Taylor coefficients ⟨m*_n, f⟩ are those of P f times these.
  std::span<const double> factorials() const;

  /// Write m_n and m*_n, shaped (points, monomials).
  void basis(Input<double> points, View<double> out) const;
  void duals(Input<double> points, View<double> out) const;

  /// A quadrature that would be too large throws TooLarge, with its size.
  Polynomial project(const Function& f, Quadrature quadrature = {}) const;
  Polynomial project(const GridSamples& f) const;
  Polynomial project(const Polynomial& f) const;

  /// Above rank 1, the network's scale must be the same for every feature.
  Polynomial project(const Network& f) const;

  /// f − P f.
  Polynomial complement(const Polynomial& f) const;
  Network complement(const Network& f) const;

  /// The adjoint is P* g = Σ ⟨m_n, g⟩ m*_n. These give ⟨m_n, g⟩, shaped (monomials, outputs).
  std::vector<double> adjoint(const Function& g, Quadrature quadrature = {}) const;
  std::vector<double> adjoint(const GridSamples& g) const;

 private:
  struct KPLANE_INTERNAL Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace kplane
