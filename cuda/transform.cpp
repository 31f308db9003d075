// The stages of a Transform's calls. Each plan is built on a device when it is first used there.
#include "device/backend.hpp"
#include "direct.hpp"
#include "scatter.hpp"
#include "slices.hpp"
#include "staging.hpp"
#include "view_filter.hpp"

namespace kplane::cuda {
namespace {

struct ViewWeights {
  Tables tables;
  const double* values;

  ViewWeights(const Call& call, const Scan& scan) : values(tables.add(call, scan.weights())) {}
};

const double* weights_of(const Call& call, const Problem& problem) {
  return problem.on_devices.get<ViewWeights>(call.device(), 0, call, problem.layer()).values;
}

/// Runs a SlicePlan on the layers of a batch.
template <class T>
class Projector {
 public:
  Projector(const Call& call, const Problem& problem, const Margins& margins)
      : Projector(call, problem.stack,
                  SlicePlan<T>(with_margins(problem.stack.layer, margins), problem.spec.tol)) {}

  /// `filter`, if there is one, lies between the caller's views and the plan's.
  void run(Call& call, const TransformRequest<T>& request, const double* weights,
           const ViewFilter<T>* filter) const {
    const Direction direction = request.direction();
    const bool forward = direction == Direction::forward;
    if (!(forward ? stack_.views : stack_.volume).covered)
      call.zero(request.out, request.batch * request.out_size);
    const Index views = stack_.layer.views;
    const Cut cut(request.batch * stack_.layers(), views, chunk_,
                  view_.bytes() + (filter ? filter->bytes() : 0), grid_.bytes());
    const FftArrays<T> grids = grid_.take(call, cut.members()),
                       slices = view_.take(call, cut.items());
    const FftArrays<T> wide = filter ? filter->take(call, cut.items()) : FftArrays<T>{};
    const ViewScale scale{weights ? backproject_scale_ : forward_scale_, weights};

    cut.for_pieces([&](const Piece& piece) {
      const auto volumes = Samples<T>::volumes(stack_, request, piece);
      const auto callers = Samples<T>::views(stack_, request, piece);
      const auto own = filter ? filter->filtered(wide, piece) : callers;
      if (forward) {
        if (piece.first_view == 0) grid_.analyze(call, volumes, grids, piece.members);
        call.zero(slices.spectra, piece.items() * view_.spectrum.size);
        slices_.run(call, direction, grids.spectra, slices.spectra, piece, scale);
        if (filter) filter->clear(call, wide, piece);
        view_.synthesize(call, slices, own, piece.items());
        if (filter) filter->transpose(call, wide, callers, piece);
      } else {
        if (piece.first_view == 0) call.zero(grids.spectra, piece.members * grid_.spectrum.size);
        if (filter) filter->apply(call, callers, wide, piece);
        view_.analyze(call, own, slices, piece.items());
        slices_.run(call, direction, grids.spectra, slices.spectra, piece, scale);
        if (piece.first_view + piece.views == views)
          grid_.synthesize(call, grids, volumes, piece.members);
      }
    });
  }

 private:
  Projector(const Call& call, const Stack& stack, const SlicePlan<T>& plan)
      : stack_(stack),
        grid_(call, plan.grid, plan.corrections),
        view_(call, plan.view),
        chunk_(views_per_chunk(plan.views, view_.bytes())),
        slices_(call, plan, chunk_),
        forward_scale_(plan.forward_scale),
        backproject_scale_(plan.backproject_scale) {}

  const Stack& stack_;
  PaddedFft<T> grid_;
  PaddedFft<T> view_;
  Index chunk_;
  Slices<T> slices_;
  double forward_scale_;
  double backproject_scale_;
};

/// For `fbp` it works on layers and has margins, and otherwise on whole views.
template <class T>
const ViewFilter<T>& filter_for(const Call& call, const Problem& problem,
                                const TransformRequest<T>& request) {
  const bool widens = request.inverts();
  const Scan& scan = widens ? problem.layer() : problem.whole();
  return problem.on_devices.get<ViewFilter<T>>(call.device(), 2 * int(request.window) + widens,
                                               call, scan, widens ? scan.margins() : Margins{},
                                               request.window);
}

template <class T>
void filter_views(Call& call, const Problem& problem, const TransformRequest<T>& request) {
  const ViewFilter<T>& filter = filter_for(call, problem, request);
  const Geometry& geometry = problem.geometry;
  const Cut cut(request.batch, geometry.views, filter.bytes());
  const FftArrays<T> arrays = filter.take(call, cut.items());
  cut.for_pieces([&](const Piece& piece) {
    const auto views = [&](const T* data) {
      return Samples<T>::dense_views(data, geometry.detector_shape, geometry.rank, geometry.views,
                                     piece);
    };
    filter.apply(call, views(request.in), arrays, piece);
    filter.copy_out(call, arrays, views(request.out), piece);
  });
}

template <class T>
void run(Call& call, const Problem& problem, const TransformRequest<T>& request) {
  if (request.operation == Operation::filter) return filter_views(call, problem, request);
  const DeviceCache& cache = problem.on_devices;
  if (problem.is_direct(request.operation))
    return cache.get<DirectProjector<T>>(call.device(), 0, call, problem.stack).run(call, request);
  if (request.operation == Operation::backproject_at) {
    return cache.get<Scatterer<T>>(call.device(), 0, call, problem)
        .run(call, request, weights_of(call, problem));
  }
  const Margins margins = request.inverts() ? problem.layer().margins() : Margins{};
  const bool filters = request.inverts() && problem.layer().needs_filter(request.window);
  cache.get<Projector<T>>(call.device(), margins != Margins{}, call, problem, margins)
      .run(call, request, request.weighted() ? weights_of(call, problem) : nullptr,
           filters ? &filter_for(call, problem, request) : nullptr);
}

}  // namespace

template <class T>
void run_transform(const Problem& problem, const TransformRequest<T>& request, Placement where) {
  TransformRequest<T> piece = request;
  const double* points = request.points.data();
  const auto operands = [&] {
    return std::vector{Operand::rows(piece.in, request.in_size),
                       Operand::rows(piece.out, request.out_size),
                       Operand::whole(points, std::ssize(request.points))};
  };
  run_rows(where, request.batch, operands, [&](Call& call, Index batch) {
    piece.batch = batch;
    piece.points = {points, request.points.size()};
    run(call, problem, piece);
  });
}

template void run_transform(const Problem&, const TransformRequest<float>&, Placement);
template void run_transform(const Problem&, const TransformRequest<double>&, Placement);

}  // namespace kplane::cuda
