#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kplane/device.hpp"

namespace kplane {

class DeviceCache;
template <class T>
struct PolynomialRequest;

/// Σ_n c_n uⁿ with u = (x − centre) / scale, over multi-indices n up to a degree. It is evaluated
/// in double whatever T is. Immutable. Arrays follow the conventions of atoms.hpp, and those in
/// host memory always stay there.
///
/// Monomials go by degree, and within one degree in dictionary order of their sorted variables:
/// 1, u₀, u₁, u₀², u₀u₁, u₁², …
class KPLANE_API Polynomial {
 public:
  /// `coefficients` is (monomials, outputs). Degree −1 is the zero polynomial, which has none.
  /// An empty `centre` stands for zeros, and an empty `scale` for ones.
  Polynomial(Index dim, Index degree, Index outputs, std::vector<double> coefficients,
             std::vector<double> centre = {}, std::vector<double> scale = {});

  /// How many monomials there are. Throws TooLarge if a polynomial could not hold them.
  static Index monomial_count(Index dim, Index degree);

  Index dim() const { return dim_; }
  Index degree() const { return degree_; }
  Index outputs() const { return outputs_; }
  Index monomials() const { return Index(factors_.size() / 2); }
  std::span<const double> coefficients() const { return coefficients_; }
  std::span<const double> centre() const { return centre_; }
  std::span<const double> scale() const { return scale_; }

  /// The multi-indices, shaped (monomials, dim).
  std::vector<Index> exponents() const;

  /// Writes the monomials, shaped (points, monomials).
  template <class T>
  void basis(Input<T> points, View<T> out, RunOptions options = {}) const;

  /// Writes the values, shaped (points, outputs).
  template <class T>
  void evaluate(Input<T> points, View<T> out, RunOptions options = {}) const;

  /// Writes the gradients, shaped (points, outputs, dim).
  template <class T>
  void gradient(Input<T> points, View<T> out, RunOptions options = {}) const;

  /// For the library's own use. `run` checks nothing.
  template <class T>
  KPLANE_INTERNAL void run(const PolynomialRequest<T>& request, Placement where) const;
  std::span<const Index> factors() const { return factors_; }
  const DeviceCache& on_devices() const { return *on_devices_; }

 private:
  class KPLANE_INTERNAL Block;

  Index dim_;
  Index degree_;
  Index outputs_;
  std::vector<double> coefficients_;
  std::vector<double> centre_;
  std::vector<double> scale_;
  std::vector<Index> factors_;  // of math::Monomials
  std::shared_ptr<const DeviceCache> on_devices_;
};

}  // namespace kplane
