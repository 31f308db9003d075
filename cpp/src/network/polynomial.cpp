#include "kplane/polynomial.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "atoms/checks.hpp"
#include "cpu/parallel.hpp"
#include "math/monomials.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

constexpr Index kMaxDegree = 1000;

/// Has `result` of a request fill `out`, which has the shape `each` for each point.
template <class T, class... Extents>
void write(const Polynomial& polynomial, T* PolynomialRequest<T>::* result, Input<T> points,
           View<T> out, RunOptions options, Extents... each) {
  points = as_points(points, polynomial.dim());
  const auto work = [&](std::span<const T> x, std::span<T> dense) {
    check_data<T>(x, "X", options);
    PolynomialRequest<T> request{x.data(), rows_of(points)};
    request.*result = dense.data();
    polynomial.run(request, options.where);
    require(!options.check_finite || all_finite<T>(dense, options.where),
            "the polynomial is not finite at X: it overflows; rescale the input");
  };
  on_dense(options, work, points, shaped(out, {rows_of(points), each...}, "out"));
}

}  // namespace

/// The monomials at a few points, one to a lane.
class Polynomial::Block {
 public:
  static constexpr Index kSize = 8;
  using Lanes = Eigen::Array<double, kSize, 1>;

  /// Calls use(block, first point, number of points) over all points.
  template <class T, class Use>
  static void sweep(const Polynomial& polynomial, const T* points, Index point_count,
                    const Use& use) {
    if (polynomial.degree_ < 0) return;
    const Index dim = polynomial.dim_, cost = dim + polynomial.monomials() * polynomial.outputs_;
    const Index stretch = round_up(65536 / cost + 1, kSize);
    cpu::parallel_blocks(point_count, stretch, [&](Index begin, Index end) {
      Block block(polynomial);
      for (Index first = begin; first < end; first += kSize) {
        const Index count = std::min(kSize, end - first);
        block.load(&points[first * dim], count);
        use(block, first, count);
      }
    });
  }

  const Lanes& monomial(Index n) const { return monomials_[n]; }

  Lanes value(Index output) const {
    Lanes sum = Lanes::Zero();
    for (Index n = 0; n < p_.monomials(); ++n) sum += coefficient(n, output) * monomials_[n];
    return sum;
  }

  double coefficient(Index n, Index output) const {
    return p_.coefficients_[n * p_.outputs_ + output];
  }

  /// Adds the gradient of Σ_n seed(n) uⁿ at point i to out[i · stride].
  template <class T, class Seed>
  void add_gradient(const Seed& seed, Index count, T* out, Index stride) {
    if (p_.degree_ == 0) return;
    for (Index n = 0; n < p_.monomials(); ++n) adjoints_[n] = seed(n);
    recurrence().pull_back(monomials_, adjoints_);
    for (Index j = 0; j < p_.dim_; ++j) {
      const Lanes slope = adjoints_[1 + j] * (1 / p_.scale_[j]);
      for (Index i = 0; i < count; ++i) out[i * stride + j] += slope[i];
    }
  }

 private:
  explicit Block(const Polynomial& polynomial)
      : p_(polynomial),
        monomials_(static_cast<Lanes*>(thread_scratch(2 * p_.monomials() * sizeof(Lanes)))),
        adjoints_(monomials_ + p_.monomials()) {}

  template <class T>
  void load(const T* points, Index count) {
    monomials_[0].setOnes();
    if (p_.degree_ == 0) return;
    const T* rows[kSize];
    for (Index i = 0; i < kSize; ++i) rows[i] = points + std::min(i, count - 1) * p_.dim_;
    for (Index j = 0; j < p_.dim_; ++j) {
      const double centre = p_.centre_[j], inverse = 1 / p_.scale_[j];
      for (Index i = 0; i < kSize; ++i) monomials_[1 + j][i] = (rows[i][j] - centre) * inverse;
    }
    recurrence().extend(monomials_);
  }

  math::Monomials recurrence() const { return {p_.dim_, p_.monomials(), p_.factors_.data()}; }

  const Polynomial& p_;
  Lanes* monomials_;
  Lanes* adjoints_;
};

Index Polynomial::monomial_count(Index dim, Index degree) {
  require(dim >= 1, "the dimension d must be at least 1, got ", dim);
  require(degree >= -1 && degree <= kMaxDegree, "degree must be from -1 to ", kMaxDegree, ", got ",
          degree);
  double count = degree < 0 ? 0 : 1;
  for (Index k = 1; k <= degree; ++k) count = count * (double(dim) + double(k)) / double(k);
  // Evaluation keeps two blocks of each monomial.
  require_memory(count * 3 * sizeof(Block::Lanes) + 16 * double(dim),
                 "the monomials of this degree and dimension");
  return Index(std::round(count));
}

Polynomial::Polynomial(Index dim, Index degree, Index outputs, std::vector<double> coefficients,
                       std::vector<double> centre, std::vector<double> scale)
    : dim_(dim),
      degree_(degree),
      outputs_(outputs),
      coefficients_(std::move(coefficients)),
      on_devices_(std::make_shared<DeviceCache>()) {
  const Index count = monomial_count(dim, degree);
  require(outputs >= 1, "coefficients must have a shape with at least one column, got ", outputs);
  require_size(coefficients_, count, outputs, "coefficients");
  require_finite(coefficients_, "coefficients");
  centre_ = per_feature(std::move(centre), dim, 0, "centre");
  scale_ = feature_scales(std::move(scale), dim);
  if (count > 0) factors_ = {0, 0};
  for (Index parent = 0; monomials() < count; ++parent) {
    for (Index j = factors_[2 * parent + 1]; j < dim; ++j)
      factors_.insert(factors_.end(), {parent, j});
  }
}

std::vector<Index> Polynomial::exponents() const {
  require_memory(8.0 * double(monomials()) * double(dim_), "the exponents");
  std::vector<Index> powers(monomials() * dim_);
  for (Index n = 1; n < monomials(); ++n) {
    std::copy_n(&powers[factors_[2 * n] * dim_], dim_, &powers[n * dim_]);
    ++powers[n * dim_ + factors_[2 * n + 1]];
  }
  return powers;
}

template <class T>
void Polynomial::run(const PolynomialRequest<T>& request, Placement where) const {
  const T* residuals = request.residuals;
  T *basis = request.basis, *values = request.values, *gradients = request.gradients;
  if (!basis && !values && !gradients) return;
  if (where.arrays_on_device()) return cuda::run_polynomial(*this, request, where);
  if (!request.adds) {
    request.for_sums(outputs_, dim_,
                     [](T* sums, Index size) { std::fill_n(sums, sums ? size : 0, 0); });
  }
  Block::sweep(
      *this, request.points, request.point_count, [&](Block& block, Index first, Index count) {
        using Lanes = Block::Lanes;
        const Index width = monomials();
        for (Index i = 0; basis && i < count; ++i) {
          for (Index n = 0; n < width; ++n)
            basis[(first + i) * width + n] = T(block.monomial(n)[i]);
        }
        for (Index k = 0; values && k < outputs_; ++k) {
          const Lanes value = block.value(k);
          for (Index i = 0; i < count; ++i) values[(first + i) * outputs_ + k] += value[i];
        }
        if (!gradients) return;
        if (residuals) {
          const auto seed = [&](Index n) {
            Lanes sum = Lanes::Zero();
            for (Index k = 0; k < outputs_; ++k) {
              for (Index i = 0; i < count; ++i) {
                sum[i] += block.coefficient(n, k) * residuals[(first + i) * outputs_ + k];
              }
            }
            return sum;
          };
          return block.add_gradient(seed, count, gradients + first * dim_, dim_);
        }
        for (Index k = 0; k < outputs_; ++k) {
          block.add_gradient([&](Index n) { return Lanes::Constant(block.coefficient(n, k)); },
                             count, gradients + (first * outputs_ + k) * dim_, outputs_ * dim_);
        }
      });
}

template <class T>
void Polynomial::basis(Input<T> points, View<T> out, RunOptions options) const {
  write(*this, &PolynomialRequest<T>::basis, points, out, options, monomials());
}

template <class T>
void Polynomial::evaluate(Input<T> points, View<T> out, RunOptions options) const {
  write(*this, &PolynomialRequest<T>::values, points, out, options, outputs_);
}

template <class T>
void Polynomial::gradient(Input<T> points, View<T> out, RunOptions options) const {
  write(*this, &PolynomialRequest<T>::gradients, points, out, options, outputs_, dim_);
}

template void Polynomial::run(const PolynomialRequest<float>&, Placement) const;
template void Polynomial::run(const PolynomialRequest<double>&, Placement) const;
template void Polynomial::basis(Input<float>, View<float>, RunOptions) const;
template void Polynomial::basis(Input<double>, View<double>, RunOptions) const;
template void Polynomial::evaluate(Input<float>, View<float>, RunOptions) const;
template void Polynomial::evaluate(Input<double>, View<double>, RunOptions) const;
template void Polynomial::gradient(Input<float>, View<float>, RunOptions) const;
template void Polynomial::gradient(Input<double>, View<double>, RunOptions) const;

}  // namespace kplane
