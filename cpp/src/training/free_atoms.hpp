// Atoms in coordinates without constraints, which an optimiser can move as it likes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "atoms/atom_set.hpp"
#include "kplane/network.hpp"

namespace kplane::training {

/// An atom is given by the plane B x = s, as the rows [B | s] of a (rank, dim + 1) matrix. With
/// L Lᵀ = B Bᵀ, its frame is L⁻¹B and its offset L⁻¹s.
class FreeAtoms {
 public:
  FreeAtoms(const Green& green, Index dim, std::span<const double> planes,
            std::span<const double> weights, Index outputs,
            std::optional<Polynomial> polynomial = {}, std::vector<double> shift = {},
            std::vector<double> scale = {});

  /// The same function, as a network.
  Network network(bool output_axis) const;
  const Polynomial* polynomial() const { return polynomial_ ? &*polynomial_ : nullptr; }

  Index size() const { return atoms_.count; }
  Index rank() const { return atoms_.rank; }
  Index dim() const { return atoms_.dim; }
  Index outputs() const { return atoms_.outputs; }
  Index sum_count() const { return size() * (outputs() + rank() * (dim() + 1)); }

  /// Writes the same planes with orthonormal rows.
  void write_planes(double* planes) const;

  template <class T>
  void evaluate(std::span<const T> points, std::span<T> values, Placement where) const;

  /// Sums over the points what `pull_back` needs. `sums` is beside the points, and as long as the
  /// weights and planes together. It starts with the gradients of Σ residuals · values with
  /// respect to the weights. Those with respect to the points are written unless they are empty.
  template <class T>
  void differentiate(std::span<const T> points, std::span<const T> residuals,
                     std::span<double> sums, Placement where, std::span<T> of_points = {}) const;

  /// Writes the gradients with respect to the planes as they were given. Both are on the host.
  void pull_back(std::span<const double> sums, double* gradients) const;

 private:
  std::vector<double> factors_;  // each atom's L
  AtomSet atoms_;
  std::optional<Polynomial> polynomial_;
};

}  // namespace kplane::training
