// Admissible operators and their Green's functions, the activations of the networks.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kplane/device.hpp"

namespace kplane {

/// A shift-invariant operator with a radial symbol. Immutable, and cheap to copy.
class KPLANE_API Operator {
 public:
  /// The numbers are those of the file format.
  enum class Kind { fractional_laplacian = 1, bessel_potential = 2, radial = 3 };

  /// The symbol |ω|^order.
  static Operator fractional_laplacian(double order);

  /// The symbol (1 + |ω|²)^(order / 2).
  static Operator bessel_potential(double order);

  /// Any symbol, from its values at symbol_frequencies(). It must be continuous and have no zero
  /// away from the origin, where it vanishes to an order in (null_degree, null_degree + 1].
  static Operator radial(std::vector<double> samples, Index null_degree);

  static std::vector<double> symbol_frequencies();

  Kind kind() const { return kind_; }

  /// The power of |ω| with which the symbol grows. It is measured for a radial operator.
  double order() const { return order_; }

  /// The power of |ω| with which the symbol vanishes at the origin, or 0.
  double zero_order() const;

  /// The highest degree of the polynomials that the operator annihilates, or −1.
  Index null_degree() const { return null_degree_; }

  /// The symbol at a frequency. A radial operator interpolates its samples.
  double symbol(double frequency) const;

  /// What radial() was given. Empty for the other kinds.
  std::span<const double> samples() const;

  struct KPLANE_INTERNAL Symbol;
  const Symbol& sampled_symbol() const { return *symbol_; }

 private:
  KPLANE_INTERNAL Operator(Kind kind, double order, Index null_degree,
                           std::shared_ptr<const Symbol> symbol = {});

  Kind kind_;
  double order_;
  Index null_degree_;
  std::shared_ptr<const Symbol> symbol_;
};

/// The Green's function ρ of an operator on R^rank. Immutable, and cheap to copy.
class KPLANE_API Green {
 public:
  /// Throws unless the operator is admissible for the rank. `normalized` drops the magnitude of the
  /// leading constant, which falls below float32's range near rank 40 and float64's near rank 220.
  Green(Operator op, Index rank, bool normalized = false);

  const Operator& op() const;
  Index rank() const;
  bool normalized() const;

  /// Writes ρ(|r|) for each r. T is float or double. Arrays in host memory always stay there.
  template <class T>
  void evaluate(Input<T> radii, View<T> out, RunOptions options = {}) const;

  /// Writes the derivative of ρ(|r|), which is taken as 0 at r = 0.
  template <class T>
  void derivative(Input<T> radii, View<T> out, RunOptions options = {}) const;

  struct KPLANE_INTERNAL Data;
  explicit Green(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace kplane
