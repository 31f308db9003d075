#include "cpu/transform_engine.hpp"

#include "cpu/layers.hpp"
#include "cpu/parallel.hpp"

namespace kplane::cpu {
namespace {

/// By reference, since a std::function would allocate for the closure.
template <class T, class Run>
void on_layers(const Stack& stack, const TransformRequest<T>& request, const Run& run) {
  project_layers<T>(stack, request, std::cref(run));
}

}  // namespace

template <class T>
void TransformEngine<T>::run(const TransformRequest<T>& request) const {
  if (request.operation == Operation::filter) return filter(request);
  if (request.operation == Operation::backproject_at) return scatter(request);
  if (!problem_.is_direct(request.operation)) return project(request);
  const auto& direct = direct_.get([&] { return DirectProjector<T>(problem_.stack.layer); });
  on_layers(problem_.stack, request, [&](Index count, const Items<T>& item) {
    direct.run(request.direction(), request.views, count, item);
  });
}

template <class T>
const Projector<T>& TransformEngine<T>::projector(const Margins& margins) const {
  return (margins == Margins{} ? layer_ : widened_).get([&] {
    return Projector<T>(with_margins(problem_.stack.layer, margins), problem_.spec.tol);
  });
}

template <class T>
void TransformEngine<T>::project(const TransformRequest<T>& request) const {
  const Scan& scan = problem_.layer();
  const Projector<T>& chosen = projector(request.inverts() ? scan.margins() : Margins{});
  ViewStage<T> stage{request.views, chosen.plan().forward_scale};
  if (request.weighted())
    stage = {request.views, chosen.plan().backproject_scale, scan.weights().data()};
  if (request.inverts() && scan.needs_filter(request.window)) {
    stage.filter = &widening_filters_[int(request.window)].get(
        [&] { return ViewFilter<T>(scan, scan.margins(), request.window); });
  }
  on_layers(problem_.stack, request, [&](Index count, const Items<T>& item) {
    chosen.run(request.direction(), count, item, stage);
  });
}

template <class T>
void TransformEngine<T>::scatter(const TransformRequest<T>& request) const {
  const Scatterer<T>& scatterer =
      scatterer_.get([&] { return Scatterer<T>(problem_.geometry, problem_.spec.tol); });
  const double* weights = problem_.layer().weights().data();
  share_out(request.batch, 1, true, [&](Index i, Index /*end*/) {
    scatterer.run(request.in + i * request.in_size, weights, request.points,
                  request.out + i * request.out_size);
  });
}

template <class T>
void TransformEngine<T>::filter(const TransformRequest<T>& request) const {
  const Scan& scan = problem_.whole();
  const Geometry& geometry = scan.geometry();
  const ViewFilter<T>& filter = whole_filters_[int(request.window)].get(
      [&] { return ViewFilter<T>(scan, {}, request.window); });
  const PerAxis<Index> strides = dense_strides(geometry.detector_shape, geometry.rank);
  const Samples<const T> in{request.in, geometry.view_size(), strides};
  const Samples<T> out{request.out, geometry.view_size(), strides};
  const Index block = filter.views_per_task();
  const Index held = request.views.count;
  share_out(request.batch * held, block, block == 1, [&](Index begin, Index end) {
    // The numbers of the views run on through a batch only if it holds them all.
    for (Index count = 0; begin < end; begin += count) {
      count = held == geometry.views ? end - begin : std::min(end - begin, held - begin % held);
      filter.apply(Direction::forward, in.from(begin), out.from(begin),
                   request.views.first + begin % held, count);
    }
  });
}

template class TransformEngine<float>;
template class TransformEngine<double>;

}  // namespace kplane::cpu
