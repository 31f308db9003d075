#include "training/free_atoms.hpp"

#include <algorithm>

#include "atoms/matrices.hpp"
#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"
#include "network/run.hpp"
#include "support/errors.hpp"

namespace kplane::training {
namespace {

double dot(const double* a, const double* b, Index size) {
  return as_vector(a, size).dot(as_vector(b, size));
}

/// Runs work(n) for each atom, whose algebra takes about rank² · dim operations.
template <class Work>
void for_atoms(Index count, Index rank, Index dim, const Work& work) {
  cpu::parallel_blocks(count, 16384 / (rank * rank * dim), [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) work(n);
  });
}

Atoms factorize(const Green& green, Index dim, std::span<const double> planes,
                std::vector<double>& factors) {
  const Index rank = green.rank(), count = std::ssize(planes) / (rank * (dim + 1));
  Atoms atoms{green, dim, std::vector<double>(count * rank * dim),
              std::vector<double>(count * rank)};
  factors.resize(count * rank * rank);
  for_atoms(count, rank, dim, [&](Index n) {
    const double* plane = &planes[n * rank * (dim + 1)];
    double *frame = &atoms.frames[n * rank * dim], *offset = &atoms.offsets[n * rank];
    for (Index a = 0; a < rank; ++a) std::copy_n(plane + a * (dim + 1), dim, frame + a * dim);
    math::orthonormalize(frame, rank, dim);
    for (Index a = 0; a < rank; ++a, plane += dim + 1) {
      double* factor = &factors[(n * rank + a) * rank];
      for (Index b = 0; b <= a; ++b) factor[b] = dot(plane, frame + b * dim, dim);
      offset[a] = (plane[dim] - dot(factor, offset, a)) / factor[a];
    }
  });
  return atoms;
}

}  // namespace

FreeAtoms::FreeAtoms(const Green& green, Index dim, std::span<const double> planes,
                     std::span<const double> weights, Index outputs,
                     std::optional<Polynomial> polynomial, std::vector<double> shift,
                     std::vector<double> scale)
    : atoms_(factorize(green, dim, planes, factors_), {weights.begin(), weights.end()}, outputs,
             std::move(shift), std::move(scale)),
      polynomial_(std::move(polynomial)) {
  atoms_.lasting = false;
}

Network FreeAtoms::network(bool output_axis) const {
  const Atoms& atoms = atoms_;
  return Network(
      {atoms, atoms_.weights, outputs(), polynomial_, atoms_.shift, atoms_.scale, output_axis});
}

void FreeAtoms::write_planes(double* planes) const {
  for (Index row = 0; row < size() * rank(); ++row) {
    planes = std::copy_n(&atoms_.frames[row * dim()], dim(), planes);
    *planes++ = atoms_.offsets[row];
  }
}

template <class T>
void FreeAtoms::evaluate(std::span<const T> points, std::span<T> values, Placement where) const {
  const Index count = std::ssize(points) / dim();
  require(std::ssize(values) == count * outputs(), "values must have a row for each point");
  run_network<T>(atoms_, polynomial(),
                 {.points = points.data(),
                  .point_count = count,
                  .outputs = outputs(),
                  .values = values.data()},
                 where);
}

template <class T>
void FreeAtoms::differentiate(std::span<const T> points, std::span<const T> residuals,
                              std::span<double> sums, Placement where,
                              std::span<T> of_points) const {
  const Index count = std::ssize(points) / dim();
  require(std::ssize(residuals) == count * outputs(), "residuals must have a row for each point");
  require(std::ssize(sums) == sum_count(), "sums must be as long as the weights and the planes");
  require(of_points.empty() || of_points.size() == points.size(),
          "the points' gradients must be shaped like them");
  double* offset_sums = sums.data() + size() * outputs();
  run_network<T>(atoms_, polynomial(),
                 {.points = points.data(),
                  .point_count = count,
                  .residuals = residuals.data(),
                  .outputs = outputs(),
                  .point_gradients = of_points.empty() ? nullptr : of_points.data(),
                  .correlations = sums.data(),
                  .offset_gradients = offset_sums,
                  .frame_gradients = offset_sums + size() * rank()},
                 where);
}

// With G the tangent gradient of the frame and g that of the offset, the gradient of the plane is
// L⁻ᵀ [G − sym(g tᵀ) A | g]. The middle term is there because scaling B alone moves the plane.
void FreeAtoms::pull_back(std::span<const double> sums, double* gradients) const {
  const Index m = rank(), d = dim();
  const double* offset_sums = sums.data() + size() * outputs();
  const double* frame_sums = offset_sums + size() * m;
  for_atoms(size(), m, d, [&](Index n) {
    double* own = gradients + n * m * (d + 1);
    const double *g = offset_sums + n * m, *t = &atoms_.offsets[n * m];
    const double *frame = &atoms_.frames[n * m * d], *factor = &factors_[n * m * m];
    for (Index a = m - 1; a >= 0; --a) {
      double* row = own + a * (d + 1);
      const auto subtract = [row](double times, const double* other, Index size) {
        for (Index j = 0; j < size; ++j) row[j] -= times * other[j];
      };
      std::copy_n(frame_sums + (n * m + a) * d, d, row);
      row[d] = g[a];
      for (Index b = 0; b < m; ++b) subtract((g[a] * t[b] + g[b] * t[a]) / 2, frame + b * d, d);
      for (Index b = a + 1; b < m; ++b) subtract(factor[b * m + a], own + b * (d + 1), d + 1);
      const double inverse = 1 / factor[a * m + a];
      for (Index j = 0; j <= d; ++j) row[j] *= inverse;
    }
  });
}

#define KPLANE_INSTANTIATE(T)                                                           \
  template void FreeAtoms::evaluate(std::span<const T>, std::span<T>, Placement) const; \
  template void FreeAtoms::differentiate(std::span<const T>, std::span<const T>,        \
                                         std::span<double>, Placement, std::span<T>) const

KPLANE_INSTANTIATE(float);
KPLANE_INSTANTIATE(double);

}  // namespace kplane::training
