// The CPU back end of a Transform, in one precision. It builds each plan on first use.
#pragma once

#include <array>

#include "cpu/direct_projector.hpp"
#include "cpu/projector.hpp"
#include "cpu/scatter.hpp"
#include "transform/problem.hpp"

namespace kplane::cpu {

template <class T>
class TransformEngine {
 public:
  /// The problem must outlive it.
  explicit TransformEngine(const Problem& problem) : problem_(problem) {}

  void run(const TransformRequest<T>& request) const;

 private:
  using Filters = std::array<Lazy<ViewFilter<T>>, int(Window::hann) + 1>;

  const Projector<T>& projector(const Margins& margins) const;
  void project(const TransformRequest<T>& request) const;
  void scatter(const TransformRequest<T>& request) const;
  void filter(const TransformRequest<T>& request) const;

  const Problem& problem_;
  Lazy<Projector<T>> layer_;
  Lazy<Projector<T>> widened_;  // with the layer's margins
  Lazy<DirectProjector<T>> direct_;
  Lazy<Scatterer<T>> scatterer_;
  Filters whole_filters_;
  Filters widening_filters_;
};

}  // namespace kplane::cpu
