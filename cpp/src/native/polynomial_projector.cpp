#include "kplane/polynomial_projector.hpp"

#include <algorithm>
#include <numeric>

#include "atoms/checks.hpp"
#include "cpu/parallel.hpp"
#include "kplane/transform.hpp"
#include "native/atom_projection.hpp"
#include "native/kappa.hpp"
#include "native/quadrature.hpp"
#include "support/lazy.hpp"

namespace kplane {
namespace {

/// Factorials must stay finite.
constexpr Index kLargestDegree = 150;

/// Quadratures sum terms of about 32^degree, and rounding would leave too little of the result.
constexpr Index kLargestQuadratureDegree = 6;

Index checked_degree(Index degree) {
  require(degree >= -1 && degree <= kLargestDegree, "degree must be from -1 to ", kLargestDegree,
          ", got ", degree);
  return degree;
}

void check(const Function& f, Quadrature quadrature) {
  require(f.evaluate && f.outputs >= 1, "the function must be callable, with at least one output");
  // The lattice's first alias must stay clear of κ's band.
  require(quadrature.step >= 0 && quadrature.step <= 6, "step must be positive and at most 6, got ",
          quadrature.step);
  require(quadrature.tol > 0 && quadrature.tol < 1, "tol must be between 0 and 1, got ",
          quadrature.tol);
}

/// Checks the samples, and pairs them unless there is nothing to pair them with.
std::vector<double> pair_grid(Pairing pairing, const GridSamples& f) {
  const Index dim = pairing.series.dim();
  require(dim <= kMaxDim, "a grid has at most ", kMaxDim, " axes, got d = ", dim);
  require(std::ssize(f.shape) == dim && f.outputs >= 1 && std::ranges::min(f.shape) >= 1,
          "the samples must fill a shape with ", dim, " axes, got ", ShapeText{f.shape});
  require(std::ssize(f.spacing) == dim, "spacing must have shape (", dim, ",), got ",
          f.spacing.size(), " values");
  for (double step : f.spacing)
    require(std::isnormal(step) && step > 0, "spacing must be positive and finite, got ", step);
  std::vector<Index> shape{f.outputs};
  shape.insert(shape.end(), f.shape.begin(), f.shape.end());
  std::vector<double> pairings;
  const auto work = [&](std::span<const double> values) {
    check_data<double>(values, "the samples", {});
    if (pairing.series.degree() >= 0)
      pairings = pair_samples(pairing, {values, f.shape, f.spacing, f.outputs});
  };
  on_dense({}, work, shaped(f.values, shape, "the samples"));
  return pairings;
}

std::vector<double> finite(std::vector<double> values) {
  require(all_finite(values.data(), std::ssize(values)),
          "the projection is not finite: it overflows float64; rescale the input");
  return values;
}

std::vector<double> copy_of(std::span<const double> values) {
  return {values.begin(), values.end()};
}

}  // namespace

struct PolynomialProjector::Impl {
  Series series;
  Lazy<RadialPieces> kappa_pieces;

  Impl(Index dim, Index degree) : series(dim, checked_degree(degree)) {}

  math::RadialTable kappa() const {
    return kappa_pieces.get([&] { return tabulate_kappa(series.dim(), int(series.degree())); })
        .table();
  }

  Polynomial polynomial(Index outputs, std::vector<double> coefficients) const {
    return {series.dim(), series.degree(), outputs, finite(std::move(coefficients))};
  }

  /// Runs work(dense points, a value for each of them and each monomial).
  template <class Work>
  void at_points(Input<double> points, View<double> out, const Work& work) const {
    points = as_points(points, series.dim());
    on_dense({}, work, points, shaped(out, {rows_of(points), series.size()}, "out"));
  }

  void require_dim(Index dim) const {
    require(dim == series.dim(), "f must take points of shape (M, ", series.dim(),
            "), but has d = ", dim);
  }
};

PolynomialProjector::PolynomialProjector(Index dim, Index degree)
    : impl_(std::make_shared<const Impl>(dim, degree)) {}

Index PolynomialProjector::dim() const { return impl_->series.dim(); }
Index PolynomialProjector::degree() const { return impl_->series.degree(); }
std::vector<Index> PolynomialProjector::exponents() const {
  return impl_->series.zero().exponents();
}
std::span<const double> PolynomialProjector::factorials() const {
  return impl_->series.factorials();
}

void PolynomialProjector::basis(Input<double> points, View<double> out) const {
  impl_->at_points(points, out, [&](auto x, auto values) {
    impl_->series.zero().basis<double>(x, values);
    for (double* value = values.data(); value != values.data() + values.size();) {
      for (double factorial : factorials()) *value++ /= factorial;
    }
  });
}

void PolynomialProjector::duals(Input<double> points, View<double> out) const {
  impl_->at_points(points, out, [&](auto x, auto values) {
    check_data<double>(x, "X", {});
    if (values.empty()) return;
    const math::RadialTable kappa = impl_->kappa();
    const Index size = impl_->series.size();
    cpu::parallel_blocks(std::ssize(values) / size, 16384 / size, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const double *at = &x[i * dim()], one = 1;
        Moments moments({impl_->series, &kappa}, 1);
        moments.add(at, std::sqrt(std::inner_product(at, at + dim(), at, 0.0)), 1, &one, 1);
        std::ranges::transform(moments.pairings(), factorials(), &values[i * size],
                               std::multiplies());
      }
    });
  });
}

Polynomial PolynomialProjector::project(const Function& f, Quadrature quadrature) const {
  check(f, quadrature);
  if (degree() < 0) return impl_->polynomial(f.outputs, {});
  require(degree() <= kLargestQuadratureDegree, "a quadrature reaches degree ",
          kLargestQuadratureDegree, " at most, got ", degree(), ": give a Network or a Polynomial");
  const math::RadialTable kappa = impl_->kappa();
  return impl_->polynomial(f.outputs, pair_function({impl_->series, &kappa}, f, quadrature));
}

Polynomial PolynomialProjector::project(const GridSamples& f) const {
  const math::RadialTable kappa = degree() < 0 ? math::RadialTable{} : impl_->kappa();
  return impl_->polynomial(f.outputs, pair_grid({impl_->series, &kappa}, f));
}

// κ leaves a polynomial as it is.
Polynomial PolynomialProjector::project(const Polynomial& f) const {
  impl_->require_dim(f.dim());
  return impl_->polynomial(f.outputs(), impl_->series.expand(f));
}

Polynomial PolynomialProjector::project(const Network& f) const {
  impl_->require_dim(f.dim());
  std::vector<double> sum = project_atoms(impl_->series, f);
  if (f.polynomial())
    std::ranges::transform(sum, impl_->series.expand(*f.polynomial()), sum.begin(), std::plus());
  return impl_->polynomial(f.outputs(), std::move(sum));
}

Polynomial PolynomialProjector::complement(const Polynomial& f) const {
  impl_->require_dim(f.dim());
  const Index top = std::max(f.degree(), degree());
  std::vector<double> rest = Series(dim(), top).expand(f);
  std::fill_n(rest.begin(), impl_->series.size() * f.outputs(), 0);
  return {dim(), top, f.outputs(), finite(std::move(rest))};
}

Network PolynomialProjector::complement(const Network& f) const {
  impl_->require_dim(f.dim());
  const Polynomial rest =
      complement(f.polynomial() ? *f.polynomial() : Polynomial(dim(), -1, f.outputs(), {}));
  std::vector<double> skip = copy_of(rest.coefficients());
  std::ranges::transform(finite(project_atoms(impl_->series, f)), skip.begin(), std::negate());
  NetworkParts parts{{f.green(), dim(), copy_of(f.frames()), copy_of(f.offsets())},
                     copy_of(f.weights()),
                     f.outputs(),
                     {},
                     copy_of(f.shift()),
                     copy_of(f.scale()),
                     f.output_axis()};
  if (rest.degree() >= 0)
    parts.polynomial.emplace(dim(), rest.degree(), f.outputs(), std::move(skip));
  return Network(std::move(parts));
}

std::vector<double> PolynomialProjector::adjoint(const Function& g, Quadrature quadrature) const {
  check(g, quadrature);
  if (degree() < 0) return {};
  return finite(pair_function({impl_->series, nullptr}, g, quadrature));
}

std::vector<double> PolynomialProjector::adjoint(const GridSamples& g) const {
  return finite(pair_grid({impl_->series, nullptr}, g));
}

}  // namespace kplane
