// The trapezoidal rule is exact on a lattice that resolves the integrand. κ is wide and smooth, and
// a function's detail is often near the origin. So smooth windows cut the ball into shells, each
// twice the size of the last, and each shell's lattice is refined until its sums settle.

#include "native/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "atoms/matrices.hpp"
#include "device/scan.hpp"
#include "native/kappa.hpp"
#include "support/axes.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

using math::kKappaReach, math::kPi;

// About a minute of work for a step that was asked for, and a tenth of that for a search.
constexpr double kMostPoints = 1e9, kMostRefinedPoints = 1e8;
constexpr Index kBatch = 65536;

/// 1 at r = 0, 1/2 at the edge, and 0 from twice the edge on.
double inside(double r, double edge) {
  return r < 2 * edge ? std::erfc(6 * (r / edge - 1)) / 2 : 0;
}

/// A lattice, and the window between two edges. Those may be 0 and infinity.
struct Lattice {
  double inner, outer;
  double step;

  double radius() const { return std::min(2 * outer, kKappaReach); }
  double window(double r) const {
    return (outer < HUGE_VAL ? inside(r, outer) : 1) - inside(r, inner);
  }

  double points(Index dim) const {
    const double half = double(dim) / 2;
    return std::exp(half * std::log(kPi * std::pow(radius() / step, 2)) - std::lgamma(half + 1));
  }
};

/// Sums a function over a lattice, asking for a batch of points at a time.
class Sweep {
 public:
  Sweep(Pairing pairing, const Function& f, const Lattice& lattice)
      : f_(f),
        lattice_(lattice),
        dim_(pairing.series.dim()),
        point_(dim_),
        moments_(pairing, f.outputs) {
    walk(0, std::pow(lattice.radius(), 2));
    flush();
  }

  const Moments& moments() const { return moments_; }

 private:
  void walk(Index axis, double room) {  // NOLINT(misc-no-recursion)
    // An uneven shift keeps the nodes off the origin, and apart from those of other lattices.
    const double step = lattice_.step, shift = std::fmod(0.618034 * double(axis + 1) + 1 / step, 1);
    const double half = std::sqrt(std::max(room, 0.0)) / step;
    for (auto i = Index(std::ceil(-half - shift)); double(i) + shift < half; ++i) {
      const double x = point_[axis] = (double(i) + shift) * step;
      if (axis + 1 < dim_) {
        walk(axis + 1, room - x * x);
        continue;
      }
      for (double coordinate : point_) points_.push_back(coordinate);
      if (std::ssize(points_) == kBatch * dim_) flush();
    }
  }

  void flush() {
    const Index count = std::ssize(points_) / dim_;
    if (count == 0) return;
    values_.resize(count * f_.outputs);
    f_.evaluate(points_, values_);
    const Extreme<double> found = scan_on_host<double>(values_);
    if (!std::isfinite(found.magnitude)) {
      fail("the function must be finite for all |x| <= ", kKappaReach, ", but is ",
           values_[found.index], " at x = (",
           as_vector(&points_[found.index / f_.outputs * dim_], dim_)
               .format({4, Eigen::DontAlignCols, "", ", "}),
           ")");
    }
    const double cell = std::pow(lattice_.step, dim_);
    // A function that has underflowed to 0 costs no more.
    moments_.add_blocks(found.magnitude > 0 ? count : 0,
                        [&](Index begin, Index end, Moments& part) {
                          for (Index i = begin; i < end; ++i) {
                            const double* x = &points_[i * dim_];
                            const double r = std::sqrt(std::inner_product(x, x + dim_, x, 0.0));
                            part.add(x, r, cell * lattice_.window(r), &values_[i * f_.outputs], 1);
                          }
                        });
    points_.clear();
  }

  const Function& f_;
  Lattice lattice_;
  Index dim_;
  std::vector<double> point_, points_, values_;
  Moments moments_;
};

struct Shell {
  Lattice lattice;
  std::vector<double> pairings;
  double mass = 0;
  double change = HUGE_VAL;  // in the last refinement, beyond rounding

  void sweep(Pairing pairing, const Function& f) {
    const Sweep sums(pairing, f, lattice);
    const std::vector<double> before = std::exchange(pairings, sums.moments().pairings());
    mass = sums.moments().mass();
    if (before.empty()) return;
    change = 0;
    for (std::size_t n = 0; n < before.size(); ++n)
      change = std::max(change, std::abs(pairings[n] - before[n]) - 1e-14 * mass);
  }
};

/// The first lattices resolve κ and the windows. In few dimensions finer ones are cheap, and miss
/// fewer narrow features.
std::vector<Shell> first_shells(Index dim) {
  const double per_axis = dim == 1 ? 8192 : dim == 2 ? 320 : 1;
  std::vector<Shell> shells;
  for (int edge = 1; edge <= 128; edge *= 2) {
    Lattice lattice{edge > 1 ? edge / 2.0 : 0, edge < 128 ? edge : HUGE_VAL, 0};
    const double band = 55 / std::max(lattice.inner, 1.0) + 0.95;
    lattice.step = std::min(2 * kPi / band, 2 * lattice.radius() / per_axis);
    shells.push_back({lattice, {}});
  }
  return shells;
}

template <class... Parts>
void require_points(double count, double limit, const Parts&... advice) {
  if (count <= limit) return;
  fail<TooLarge>("the quadrature needs ", count, " points or more, and the limit is ", limit,
                 advice...);
}

std::vector<double> refine(Pairing pairing, const Function& f, double tol) {
  constexpr double kGrowth = 2.3;  // of the points, from one lattice to the next
  const Index dim = pairing.series.dim();
  std::vector<Shell> shells = first_shells(dim);
  double used = 0;
  for (const Shell& shell : shells) used += shell.lattice.points(dim);
  require_points(used * (1 + kGrowth), kMostRefinedPoints, ": in d = ", dim,
                 ", give a step of up to 5, or a Network");
  for (Shell& shell : shells) shell.sweep(pairing, f);
  for (;;) {
    std::vector<double> total(shells[0].pairings.size());
    double error = 0, scale = 0;
    for (const Shell& shell : shells) {
      for (std::size_t n = 0; n < total.size(); ++n) total[n] += shell.pairings[n];
      error += shell.change;
      // The function's size near the origin stands in for a result of 0.
      if (shell.lattice.outer <= 4) scale += shell.mass;
    }
    for (double value : total) scale = std::max(scale, std::abs(value));
    if (!(error > tol * scale)) return total;
    Shell& worst = *std::ranges::max_element(shells, {}, &Shell::change);
    worst.lattice.step /= std::pow(kGrowth, 1 / double(dim));
    require_points(used += worst.lattice.points(dim), kMostRefinedPoints,
                   ". The function is rough, and the relative error is still about ", error / scale,
                   ": loosen tol, or give a step");
    worst.sweep(pairing, f);
  }
}

/// Up to this spacing the samples' band holds κ's, so a plain sum over them is the integral.
constexpr double kCoarsest = kPi / KappaSpectrum::kEnd;

/// Takes one axis of a coarser grid to that spacing, over κ's reach, by band-limited interpolation.
std::vector<double> resample(GridSamples& f, int axis) {
  const Index count = f.shape[axis], fine = 2 * Index(kKappaReach / kCoarsest) + 1;
  const Index after =
      std::reduce(f.shape.begin() + axis + 1, f.shape.end(), Index{1}, std::multiplies());
  const Index before = f.values.size() / (count * after);
  require_memory(8.0 * double(fine) * (double(before) * double(after) + double(count)),
                 "resampling this coarse grid");
  const RowMatrix sinc = RowMatrix::NullaryExpr(fine, count, [&](Index i, Index k) {
    const double x =
        kPi * (double(2 * i + 1 - fine) * kCoarsest / f.spacing[axis] - double(2 * k + 1 - count)) /
        2;
    return x == 0 ? 1 : std::sin(x) / x;
  });
  std::vector<double> values(before * fine * after);
  for (Index i = 0; i < before; ++i) {
    as_matrix(&values[i * fine * after], fine, after).noalias() =
        sinc * as_matrix(f.values.data() + i * count * after, count, after);
  }
  f.shape[axis] = fine;
  f.spacing[axis] = kCoarsest;
  return values;
}

}  // namespace

std::vector<double> pair_function(Pairing pairing, const Function& f, Quadrature quadrature) {
  const auto [step, tol] = quadrature;
  if (step == 0) return refine(pairing, f, tol);
  const Lattice lattice{0, HUGE_VAL, step};
  require_points(lattice.points(pairing.series.dim()), kMostPoints, ": take a larger step");
  return Sweep(pairing, f, lattice).moments().pairings();
}

std::vector<double> pair_samples(Pairing pairing, const GridSamples& f) {
  const int dim = int(f.shape.size());
  GridSamples grid = f;
  std::vector<double> resampled;
  PerAxis<Index> shape{};
  double cell = 1;
  for (int j = 0; j < dim; ++j) {
    if (pairing.kappa && grid.spacing[j] > kCoarsest) grid.values = resampled = resample(grid, j);
    shape[j] = grid.shape[j];
    cell *= grid.spacing[j];
  }
  const Index size = product(shape, dim);
  Moments moments(pairing, grid.outputs);
  moments.add_blocks(size, [&](Index begin, Index end, Moments& part) {
    PerAxis<Index> index = unravel(begin, shape, dim);
    for (Index i = begin; i < end; ++i, advance(index, shape, dim)) {
      double x[kMaxDim], square = 0;
      for (int j = 0; j < dim; ++j) {
        x[j] = double(2 * index[j] + 1 - shape[j]) * grid.spacing[j] / 2;
        square += x[j] * x[j];
      }
      part.add(x, std::sqrt(square), cell, grid.values.data() + i, size);
    }
  });
  return moments.pairings();
}

}  // namespace kplane
