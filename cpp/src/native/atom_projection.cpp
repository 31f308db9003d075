// κ ∗ ρ(A · − t) = σ(A · − t), so an atom's projection is a Taylor polynomial of σ.
#include "native/atom_projection.hpp"

#include <algorithm>

#include "atoms/matrices.hpp"
#include "cpu/parallel.hpp"
#include "green/green.hpp"
#include "native/smoothed_green.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

/// Expands one atom after another.
class AtomExpander {
 public:
  AtomExpander(const Series& series, const Network& network, const SmoothedGreen& smoothed,
               const math::Smoothed* table)
      : series_(series),
        network_(network),
        smoothed_(smoothed),
        table_(table),
        map_(network.rank(), network.dim()),
        offset_(network.rank()),
        terms_(series.degree() + 1),
        sum_(series.size()),
        next_(series.size()),
        row_(series.size()) {}

  const std::vector<double>& expand(Index n) {
    place(n);
    // Horner's rule in δ = Σ_a (B_a x − 2 t_a) B_a x.
    sum_[0] = terms_.back();
    for (Index top = 1; top <= series_.degree(); ++top) {
      std::fill_n(next_.begin(), series_.size(top), 0);
      for (Index a = 0; a < map_.rows(); ++a) {
        for (Index k = 0; k < series_.size(top - 1); ++k) row_[k] = -2 * offset_[a] * sum_[k];
        series_.add_product(sum_.data(), &map_(a, 0), top - 1, row_.data());
        series_.add_product(row_.data(), &map_(a, 0), top, next_.data());
      }
      next_[0] = terms_[series_.degree() - top];
      sum_.swap(next_);
    }
    return sum_;
  }

 private:
  /// Folds the network's shift and scale into the atom, which becomes ρ(B x − t).
  void place(Index n) {
    const Index rank = map_.rows(), dim = map_.cols();
    const double *scale = network_.scale().data(), *shift = network_.shift().data();
    const double* frame = &network_.frames()[n * rank * dim];
    for (Index a = 0; a < rank; ++a) {
      offset_[a] = network_.offsets()[n * rank + a];
      for (Index j = 0; j < dim; ++j) {
        map_(a, j) = frame[a * dim + j] / scale[j];
        offset_[a] += map_(a, j) * shift[j];
      }
    }
    const double r = offset_.norm();
    if (table_ && r < smoothed_.range()) {
      table_->for_terms(r, [&](int j, double term, double) { terms_[j] = term; });
    } else {
      smoothed_.integrate(r, map_.row(0).norm(), terms_);
    }
  }

  const Series& series_;
  const Network& network_;
  const SmoothedGreen& smoothed_;
  const math::Smoothed* table_;
  RowMatrix map_;
  Eigen::VectorXd offset_;
  std::vector<double> terms_, sum_, next_, row_;
};

}  // namespace

std::vector<double> project_atoms(const Series& series, const Network& network) {
  const Index count = network.size(), outputs = network.outputs(), size = series.size();
  require_memory(8 * double(size) * double(outputs), "the projection");
  std::vector<double> total(size * outputs);
  if (count == 0 || size == 0) return total;
  const auto [least, most] = std::ranges::minmax(network.scale());
  require(network.rank() == 1 || least == most, "atoms of rank ", network.rank(),
          " are not radial unless the network's scale is the same for every feature, got ", least,
          " and ", most, ": project it in its own coordinates, without shift and scale");

  const SmoothedGreen smoothed(network.green(), network.dim(), series.degree());
  const bool tabulates = count > SmoothedGreen::kTableCost && least == 1 && most == 1;
  const math::Smoothed table = tabulates ? smoothed.tabulated() : math::Smoothed{};
  const Index parts = std::clamp<Index>(4'000'000 / std::ssize(total), 2, 64);
  const Index block =
      std::clamp<Index>(1'000'000 / (size * (network.rank() + outputs)), 1, tabulates ? 1024 : 16);
  RowMatrix sums = RowMatrix::Zero(parts, std::ssize(total));
  for (Index first = 0; first < count; first += parts * block) {
    cpu::parallel_blocks(
        std::min(count - first, parts * block), block, [&](Index begin, Index end) {
          AtomExpander expander(series, network, smoothed, tabulates ? &table : nullptr);
          RowMatrix part = RowMatrix::Zero(outputs, size);
          for (Index n = first + begin; n < first + end; ++n) {
            const auto atom = as_matrix(expander.expand(n).data(), 1, size);
            for (Index k = 0; k < outputs; ++k)
              part.row(k) += network.weights()[n * outputs + k] * atom;
          }
          as_matrix(&sums(begin / block, 0), size, outputs) += part.transpose();
        });
  }
  as_matrix(total.data(), 1, std::ssize(total)) =
      network.green().data().constant * sums.colwise().sum();
  return total;
}

}  // namespace kplane
