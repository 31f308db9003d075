#include "native/radial_pieces.hpp"

#include "cpu/parallel.hpp"
#include "green/chebyshev.hpp"

namespace kplane {

RadialPieces::RadialPieces(int functions, double range,
                           const std::function<void(double, std::span<double>)>& sample)
    : functions_(functions), count_(int(std::ceil(math::RadialTable::position(range) - 1e-9))) {
  constexpr int kTerms = math::RadialTable::kTerms;
  using Fit = ChebyshevFit<kTerms>;
  const Fit fit;
  pieces_.resize(Index{count_} * functions * kTerms);
  cpu::parallel_for(count_, [&](Index piece) {
    Eigen::MatrixXd values(functions, kTerms);
    for (int k = 0; k < kTerms; ++k) {
      sample(math::RadialTable::radius(double(piece) + 0.5 + Fit::node(k)),
             {values.col(k).data(), std::size_t(functions)});
    }
    for (int j = 0; j < functions; ++j) {
      Fit::Vector::Map(&pieces_[(piece * functions + j) * kTerms]) =
          fit.terms(values.row(j).transpose());
    }
  });
}

}  // namespace kplane
