// Networks f(x) = c(x) + Σ v_n ρ(A_n u − t_n), with u = (x − shift) / scale.
//
// Arrays follow the conventions of atoms.hpp.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kplane/atoms.hpp"
#include "kplane/polynomial.hpp"

namespace kplane {

// Empty braces let an initialiser leave a member out, with no warning from gcc.
// NOLINTBEGIN(readability-redundant-member-init)
struct NetworkParts {
  Atoms atoms;
  std::vector<double> weights;  // (atoms, outputs)
  Index outputs = 1;
  std::optional<Polynomial> polynomial{};
  std::vector<double> shift{};  // empty for zeros
  std::vector<double> scale{};  // empty for ones
  bool output_axis = false;     // whether a single output keeps an axis of its own in Python
};

/// Where Network::backward writes. What is left empty is not computed.
template <class T>
struct Gradients {
  View<T> values{};        // (points, outputs): f itself
  View<T> points{};        // (points, dim)
  View<double> weights{};  // (atoms, outputs)
  View<double> offsets{};  // (atoms, rank); wanted together with the frames
  View<double> frames{};   // (atoms, rank, dim), tangent to the Stiefel manifold
};
// NOLINTEND(readability-redundant-member-init)

/// relu(x · hidden_weights + hidden_biases) · output_weights + output_biases.
struct ReluNetwork {
  Index dim;
  std::vector<double> hidden_weights;  // (dim, units)
  std::vector<double> hidden_biases;   // (units)
  std::vector<double> output_weights;  // (units, outputs)
  std::vector<double> output_biases;   // (outputs)
  bool output_axis = false;
};

/// Immutable, cheap to copy, and safe to share between threads.
class KPLANE_API Network {
 public:
  explicit Network(NetworkParts parts);

  const Green& green() const;
  Index size() const;
  Index rank() const;
  Index dim() const;
  Index outputs() const;
  bool output_axis() const { return output_axis_; }
  std::span<const double> frames() const;
  std::span<const double> offsets() const;
  std::span<const double> weights() const;
  std::span<const double> shift() const;
  std::span<const double> scale() const;

  /// Null where there is none.
  const Polynomial* polynomial() const { return polynomial_.get(); }

  /// Writes f, shaped (points, outputs).
  template <class T>
  void evaluate(Input<T> points, View<T> values, RunOptions options = {}) const;

  /// Writes the gradient, shaped (points, outputs, dim), and f unless `values` is empty. On top of
  /// an atom, that atom's gradient is 0.
  template <class T>
  void gradient(Input<T> points, View<T> gradients, View<T> values = {},
                RunOptions options = {}) const;

  /// Writes the gradients of Σ residuals[i, k] f_k(x_i), in one pass with the values.
  template <class T>
  void backward(Input<T> points, Input<T> residuals, const Gradients<T>& out,
                RunOptions options = {}) const;

  /// Σ ‖v_n‖₂, where atoms that are equal count as one.
  double seminorm() const;

  static constexpr double kMergeTolerance = 1e-10;

  /// Adds up atoms that are equal up to (UA, Ut), and drops those of weight 0. `tolerance` bounds
  /// the Euclidean distance between two frames, and between their offsets, once they are aligned.
  Network merged(double tolerance = kMergeTolerance) const;

  /// The same function, with atoms of rank 1 and order 2 and a polynomial of degree 1.
  static Network from_relu(const ReluNetwork& relu);

  /// The same function, with a unit for each atom and two for each output that has a linear part.
  /// Throws unless the network has the kind of atoms and polynomial that from_relu gives.
  ReluNetwork to_relu() const;

  /// The bytes of a .kpn file, which docs/network-format.md describes.
  std::string to_bytes() const;
  static Network from_bytes(std::string_view bytes);

  /// Replaces the file in one step, or leaves it as it was. Both throw
  /// std::filesystem::filesystem_error where the system refuses.
  void save(const std::filesystem::path& path) const;
  static Network load(const std::filesystem::path& path);

 private:
  std::shared_ptr<const AtomSet> atoms_;
  std::shared_ptr<const Polynomial> polynomial_;
  bool output_axis_;
};

}  // namespace kplane
