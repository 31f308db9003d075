// The k-plane transform on grids. docs/conventions.md defines the axes, centres and units.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kplane/device.hpp"

namespace kplane {

class Operator;

/// The largest dimension of a grid.
constexpr int kMaxDim = 8;

/// A taper on the reconstruction filter, which trades resolution for noise.
enum class Window { none, shepp_logan, cosine, hamming, hann };

/// Takes "shepp-logan", "cosine", "hamming" or "hann".
KPLANE_API Window window_from_name(std::string_view name);

/// What `forward` and `adjoint` compute. docs/transform.md defines both.
enum class Method { fourier, direct };

// Empty braces let an initialiser leave a member out, with no warning from gcc.
// NOLINTBEGIN(readability-redundant-member-init)
/// A scan with P views of rank m through a grid of dimension d.
struct TransformSpec {
  std::vector<Index> shape;
  Index rank = 1;
  std::vector<double> frames;              ///< P × m × d
  std::vector<double> spacing{1.0};        ///< one value, or d
  std::vector<Index> detector_shape{};     ///< one value or m; empty: covers every shadow
  std::vector<double> detector_spacing{};  ///< one value or m; empty: the smallest spacing
  std::vector<double> detector_offset{0};  ///< one value, m, or P × m
  std::vector<double> weights{};           ///< P; empty: from the frames
  double tol = 1e-4;                       ///< relative L2 error on white noise
  Method method = Method::fourier;
  /// If false, `frames` are any matrices B of full rank, and a view is the density of B x.
  bool orthonormal = true;
};
// NOLINTEND(readability-redundant-member-init)

/// RunOptions, for calls that take pointers.
struct CallOptions {
  Index batch = 1;           ///< how many volumes, and sets of views, lie one after another
  bool check_finite = true;  ///< refuse NaN and infinity
  Placement where{};
  Workspace* workspace = nullptr;
  Executor* executor = nullptr;
};

/// A plan: immutable, cheap to copy, and safe to call from several threads at once.
///
/// T is float or double. A batch of volumes is shaped (batch, *shape), and their views
/// (batch, P, *detector_shape).
class KPLANE_API Transform {
 public:
  explicit Transform(TransformSpec spec);

  /// The specification with every value spelled out, except for weights that were left empty.
  const TransformSpec& spec() const;

  /// The quadrature weight of each view.
  std::span<const double> weights() const;

  /// The period, in detector samples, of the Fourier series that defines a view.
  std::vector<Index> period() const;

  /// Detector sample i along `detector_axis` sees layer `first + direction · i` of the grid alone.
  struct StackedAxis {
    int detector_axis;
    int grid_axis;
    Index direction;
    Index first;
  };

  /// The axes along which the problem falls into separate layers, as a tilt series does.
  std::span<const StackedAxis> stacked_axes() const;

  /// Integrates the volume over planes.
  template <class T>
  void forward(Input<T> volume, View<T> views, RunOptions options = {}) const;

  /// The exact transpose of `forward`.
  template <class T>
  void adjoint(Input<T> views, View<T> volume, RunOptions options = {}) const;

  /// Applies the reconstruction filter, corrected for the density of the frames.
  template <class T>
  void filter(Input<T> views, View<T> filtered, Window window = Window::none,
              RunOptions options = {}) const;

  /// The weighted mean of the views, smeared back over the grid.
  template <class T>
  void backproject(Input<T> views, View<T> volume, RunOptions options = {}) const;

  /// The same function at (M, d) scattered `points`. The values are shaped (batch, M).
  template <class T>
  void backproject(Input<T> views, Input<double> points, View<T> values,
                   RunOptions options = {}) const;

  /// Filtered backprojection: the inverse of `forward`.
  template <class T>
  void fbp(Input<T> views, View<T> volume, Window window = Window::none,
           RunOptions options = {}) const;

  /// The exact transpose of `fbp`.
  template <class T>
  void fbp_adjoint(Input<T> volume, View<T> views, Window window = Window::none,
                   RunOptions options = {}) const;

  /// The same calls for dense, row-major arrays, whose sizes are taken on trust.
  template <class T>
  void forward(const T* volume, T* views, CallOptions options = {}) const;
  template <class T>
  void adjoint(const T* views, T* volume, CallOptions options = {}) const;
  template <class T>
  void filter(const T* views, T* filtered, Window window = Window::none,
              CallOptions options = {}) const;
  template <class T>
  void backproject(const T* views, T* volume, CallOptions options = {}) const;
  template <class T>
  void backproject(const T* views, std::span<const double> points, T* values,
                   CallOptions options = {}) const;
  template <class T>
  void fbp(const T* views, T* volume, Window window = Window::none, CallOptions options = {}) const;
  template <class T>
  void fbp_adjoint(const T* volume, T* views, Window window = Window::none,
                   CallOptions options = {}) const;

  /// For the library's own use: the same plan, with the arrays of its views cut to `count` of them
  /// from `first` on. Results on the grid are those views' share of the sum. It runs on the CPU.
  KPLANE_INTERNAL Transform some_views(Index first, Index count) const;

  struct ViewRange {
    Index first;
    Index count;
  };

 private:
  friend class Analysis;
  KPLANE_INTERNAL Transform(TransformSpec spec, const Operator* analysed);

  struct KPLANE_INTERNAL Impl;
  std::shared_ptr<const Impl> impl_;
  ViewRange range_;
};

}  // namespace kplane
