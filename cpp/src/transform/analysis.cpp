#include "transform/analysis.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/parallel.hpp"
#include "math/filter.hpp"
#include "support/errors.hpp"
#include "support/memory.hpp"
#include "transform/ramp.hpp"

namespace kplane {
namespace {

/// The factor of |ω|^order in the symbol near the origin, which decides the density's far tails.
/// Where the symbol has fallen away from that power by `lowest`, the tails are no stronger either.
double leading_factor(const Operator& op, double order, double lowest) {
  const auto factor = [&](double frequency) {
    return op.symbol(frequency) / std::pow(frequency, order);
  };
  const double limit = factor(lowest / 1024), local = factor(lowest);
  return std::abs(limit) < std::abs(local) ? limit : local;
}

}  // namespace

Geometry for_analysis(Geometry geometry, const Operator& op) {
  const int rank = geometry.rank, planes = geometry.dim - rank;
  PerAxis<Index> periods{}, counts{};
  PerAxis<double> units{};
  for (int a = 0; a < rank; ++a) {
    periods[a] = geometry.period(a);
    counts[a] = periods[a] / 2 + 1;
    units[a] = 2 * math::kPi / (double(periods[a]) * geometry.detector_spacing[a]);
  }
  require_memory(24 * product<double>(counts, rank), "the filter for this detector");
  const double constant = math::inversion_constant(geometry.dim, rank);
  std::vector<double> values(product(counts, rank));
  cpu::parallel_blocks(std::ssize(values), 4096, [&](Index begin, Index end) {
    PerAxis<Index> index = unravel(begin, counts, rank);
    for (Index i = begin; i < end; ++i, advance(index, counts, rank)) {
      double square = 0;
      for (int a = 0; a < rank; ++a) square += std::pow(double(index[a]) * units[a], 2);
      const double frequency = std::sqrt(square);
      values[i] = constant * std::pow(frequency, planes) * op.symbol(frequency);
    }
  });

  const double order = op.zero_order();
  const double factor = leading_factor(op, order, *std::min_element(&units[0], &units[rank]));
  cut_tails(constant * factor, order + planes, rank, periods, geometry.detector_spacing, values);
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
          "with this spacing the operator's symbol is not finite: use other units");
  geometry.multiplier = std::make_shared<const std::vector<double>>(std::move(values));
  return geometry;
}

}  // namespace kplane
