#include "native/moments.hpp"

#include <algorithm>
#include <memory>

#include "cpu/parallel.hpp"

namespace kplane {

Moments::Moments(Pairing pairing, Index outputs)
    : pairing_(pairing),
      outputs_(outputs),
      monomials_(pairing.series.size()),
      kappas_(pairing.series.degree() + 1) {
  Index size = pairing.series.size();
  for (Index top = pairing.series.degree() - 2; pairing.kappa && top >= 0; top -= 2)
    size += pairing.series.size(top);
  terms_.resize(size);
  sums_.resize(outputs * size);
}

void Moments::add(const double* x, double r, double weight, const double* values, Index stride) {
  const Series& series = pairing_.series;
  const int degree = int(series.degree());
  double size = 1;
  if (pairing_.kappa) {
    const math::RadialTable::Place place = pairing_.kappa->locate(r);
    if (!place.terms) return;
    for (int j = 0; j <= degree; ++j) kappas_[j] = place.value(j);
    series.monomials(x, monomials_.data());
    double* term = terms_.data();
    for (int i = 0; 2 * i <= degree; ++i) {
      for (Index l = 0, n = 0; l + 2 * i <= degree; ++l) {
        for (const Index end = series.size(l); n < end; ++n)
          *term++ = kappas_[l + i] * monomials_[n];
      }
    }
    size = std::abs(kappas_[0]);
  } else {
    series.monomials(x, terms_.data());
    size = math::times_power(1.0, std::max(r, 1.0), degree);
  }
  for (Index k = 0; k < outputs_; ++k) {
    const double value = weight * values[k * stride];
    double* sums = &sums_[k * width()];
    for (Index n = 0; n < width(); ++n) sums[n] += value * terms_[n];
    mass_ += std::abs(value) * size;
  }
}

void Moments::add_blocks(Index count, const std::function<void(Index, Index, Moments&)>& visit) {
  constexpr Index kBlocks = 64;
  const Index block = std::max<Index>(100'000 / (std::ssize(sums_) + 50), 16);
  for (Index first = 0; first < count; first += kBlocks * block) {
    std::vector<std::unique_ptr<Moments>> parts(kBlocks);
    cpu::parallel_blocks(std::min(count - first, kBlocks * block), block,
                         [&](Index begin, Index end) {
                           Moments part(pairing_, outputs_);
                           visit(first + begin, first + end, part);
                           parts[begin / block] = std::make_unique<Moments>(std::move(part));
                         });
    for (const std::unique_ptr<Moments>& part : parts) {
      if (!part) break;
      for (std::size_t n = 0; n < sums_.size(); ++n) sums_[n] += part->sums_[n];
      mass_ += part->mass_;
    }
  }
}

std::vector<double> Moments::pairings() const {
  const Series& series = pairing_.series;
  const Index degree = series.degree();
  std::vector<double> result(series.size() * outputs_), sum(series.size()), lower(series.size());
  for (Index k = 0; k < outputs_; ++k) {
    const double* moments = sums_.data() + (k + 1) * width();
    // Horner's rule in |y|². The term of xⁿ in δ^(l + i) has (l + i)! (−2)^l / (i! n!), l = |n|.
    for (Index i = pairing_.kappa ? degree / 2 : 0, below = 0; i >= 0;
         below = series.size(degree - 2 * i--)) {
      const Index top = degree - 2 * i;
      moments -= series.size(top);
      lower.swap(sum);
      double factor = 1;
      for (Index l = 0, n = 0; l <= top; ++l) {
        for (; n < series.size(l); ++n) sum[n] = factor * moments[n] / series.factorials()[n];
        if (pairing_.kappa) factor *= -2.0 * double(l + i + 1);
      }
      for (Index n = 0; n < below; ++n) {
        for (Index j = 0; j < series.dim(); ++j)
          sum[series.times(series.times(n, j), j)] += lower[n];
      }
    }
    for (Index n = 0; n < series.size(); ++n) result[n * outputs_ + k] = sum[n];
  }
  return result;
}

}  // namespace kplane
