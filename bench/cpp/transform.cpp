#include <cmath>

#include "harness.hpp"
#include "support/errors.hpp"
#include "transform/scatter_plan.hpp"

namespace kplane::bench {
namespace {

struct Scan {
  Index dim, rank, side, views;
  std::vector<Index> shape = std::vector(dim, side);
  double tol = 1e-3;

  std::string name() const { return text("/d:", dim, "/m:", rank, "/n:", side, "/P:", views); }

  TransformSpec spec(Method method = Method::fourier) const {
    TransformSpec spec{.shape = shape,
                       .rank = rank,
                       .frames = std::vector<double>(views * rank * dim),
                       .tol = tol,
                       .method = method};
    spread_frames(views, rank, dim, spec.frames.data());
    return spec;
  }
};

/// Any shape, number of views and tolerance that take up to about a second.
Scan drawn_scan(Index dim, Index rank, std::minstd_rand& engine) {
  const auto between = [&](double low, double high) {
    return low * std::pow(high / low, double(engine()) / std::minstd_rand::max());
  };
  Scan scan{dim, rank, 0, 0};
  const double side = std::pow(between(1e4, rank < 4 ? 1e6 : 3e4), 1 / double(dim));
  for (Index& extent : scan.shape) extent = Index(side * between(0.7, 1.5));
  const double view = std::pow(side * std::sqrt(double(dim)), double(rank));
  scan.views = Index(between(3, std::clamp(1e6 / view, 3.5, 1e4)));
  scan.tol = std::pow(10, -std::round(between(2, 5)));
  return scan;
}

/// 2.5 n log n for each real line and 5 n log n for each complex one, less lines of padding alone.
double fft_flops(const FftLayout& layout) {
  double total = 0;
  for (int axis = 0; axis < layout.dims; ++axis) {
    double entries = 1;
    for (int j = 0; j < layout.dims; ++j) {
      const FftAxis& own = layout.axes[j];
      entries *= double(j == axis ? own.period : j < axis ? own.count : own.samples);
    }
    total += (axis ? 5 : 2.5) * entries * std::log2(double(layout.axes[axis].period));
  }
  return total;
}

template <class T>
double taps(const Gridding<T>& gridding) {
  return std::pow(gridding.outer.window.width, gridding.dims - 1) * gridding.last.window.width;
}

/// How many of the views' frequencies fall inside the grid's band.
template <class T>
double slice_points(const SlicePlan<T>& plan) {
  PerAxis<Index> counts{}, index{};
  for (int a = 0; a < plan.rank; ++a) counts[a] = plan.view.axes[a].count;
  double points = 0;
  do {
    for (Index p = 0; p < plan.views; ++p) {
      bool inside = true;
      for (int j = 0; j < plan.dim && inside; ++j) {
        double cell = 0;
        for (int a = 0; a < plan.rank; ++a) {
          cell += double(plan.view.axes[a].first + index[a]) *
                  plan.steps[(p * plan.rank + a) * plan.dim + j];
        }
        inside = std::abs(cell) <= plan.band[j];
      }
      points += inside ? 1 : 0;
    }
  } while (advance(index, counts, plan.rank));
  return points;
}

/// A transform with its arrays, and the operations of its stages for the whole batch.
template <class T>
struct Setup {
  Setup(Run<T>& run, const Scan& scan, Index batch, Method method = Method::fourier)
      : op(scan.spec(method)),
        geometry(op.spec()),
        plan(geometry, op.spec().tol),
        volume(run.array(batch * geometry.volume_size())),
        views(run.array(batch * scan.views * geometry.view_size())),
        view_ffts(double(batch * scan.views) * fft_flops(plan.view)),
        projection(view_ffts + double(batch) * (fft_flops(plan.grid) +
                                                4 * taps(plan.gridding) * slice_points(plan))) {}

  Work work(double flops) const {
    return {double(volume.size()), flops, double(volume.size() + views.size()) * sizeof(T)};
  }

  Transform op;
  Geometry geometry;
  SlicePlan<T> plan;
  View<T> volume, views;
  double view_ffts, projection;
};

void add_fourier(const std::string& name, const Scan& scan, Index batch) {
  add_both_precisions("forward" + name, [=](auto& run) {
    const Setup s(run, scan, batch);
    run.measure(s.work(s.projection), [&](auto how) { s.op.forward(s.volume, s.views, how); });
  });
  add_both_precisions("adjoint" + name, [=](auto& run) {
    const Setup s(run, scan, batch);
    run.measure(s.work(s.projection), [&](auto how) { s.op.adjoint(s.views, s.volume, how); });
  });
  // A filter counts as two more FFTs of each view, without the padding that it adds.
  add_both_precisions("fbp" + name, [=](auto& run) {
    const Setup s(run, scan, batch);
    run.measure(s.work(s.projection + 2 * s.view_ffts),
                [&](auto how) { s.op.fbp(s.views, s.volume, Window::none, how); });
  });
}

void add_others(const Scan& scan) {
  const std::string name = scan.name();
  add_both_precisions("filter" + name, [=]<class T>(Run<T>& run) {
    const Setup s(run, scan, 1);
    const auto filtered = run.array(s.views.size());
    const auto size = double(filtered.size());
    run.measure({size, 2 * s.view_ffts, 2 * size * sizeof(T)},
                [&](auto how) { s.op.filter(s.views, filtered, Window::none, how); });
  });
  add_both_precisions("analyze" + name, [=](auto& run) {
    const Setup s(run, scan, 1);
    const Operator op = Operator::fractional_laplacian(double(scan.rank) + 1);
    const Analysis analyze(NativeSpace(op, scan.dim, scan.rank), s.op);
    run.measure(s.work(s.projection), [&](auto how) { analyze(s.volume, s.views, how); });
  });
  add_both_precisions("backproject_at" + name, [=]<class T>(Run<T>& run) {
    constexpr Index kPoints = 4000;
    const Setup s(run, scan, 1);
    const ScatterPlan<T> plan(s.geometry, s.plan, s.op.spec().tol);
    const auto points = run.template array<double>(kPoints * scan.dim);
    const auto values = run.array(kPoints);
    const double each = 2 * kPoints * (taps(plan.gridding) + double(scan.rank * scan.dim));
    run.measure({double(kPoints * scan.views),
                 double(scan.views) * (each + fft_flops(plan.coarse) + fft_flops(plan.fine)),
                 double((s.views.size() + kPoints) * sizeof(T) + points.size() * sizeof(double))},
                [&](auto how) { s.op.backproject(s.views, points, values, how); });
  });
  // Each sample of the grid meets about 2^m samples of each view.
  const Scan few{scan.dim, scan.rank, scan.side, std::min<Index>(scan.views, 100)};
  for (const bool forward : {true, false}) {
    add_both_precisions(
        text(forward ? "direct_forward" : "direct_adjoint", few.name()), [=](auto& run) {
          const Setup s(run, few, 1, Method::direct);
          const auto pairs = double(s.volume.size() * few.views);
          run.measure(s.work(2 * pairs * std::exp2(few.rank)), [&](auto how) {
            forward ? s.op.forward(s.volume, s.views, how) : s.op.adjoint(s.views, s.volume, how);
          });
        });
  }
  add_case<float>("plan_and_forward" + name, [=](auto& run) {
    const Setup s(run, scan, 1);
    run.measure(s.work(s.projection),
                [&](auto how) { Transform(s.op.spec()).forward(s.volume, s.views, how); });
  });
}

/// The same image as a block of a larger array, which is used in place, and in Fortran's order.
void add_strided(const Scan& scan) {
  const Index n = scan.side;
  for (const auto& [name, layout] : {std::pair{"padded", Layout::strided({n, n}, {n + 4, 1})},
                                     std::pair{"column_major", Layout::column_major({n, n})}}) {
    add_both_precisions(text("forward_", name, scan.name()), [=, layout = layout](auto& run) {
      const Setup s(run, scan, 1);
      const View volume(run.array(n * (n + 4)).data(), layout);
      run.measure(s.work(s.projection), [&](auto how) { s.op.forward(volume, s.views, how); });
    });
  }
}

}  // namespace

void add_transforms() {
  const Scan scans[] = {{2, 1, 64, 90},   {2, 1, 512, 720}, {3, 1, 64, 4000}, {3, 2, 64, 80},
                        {4, 1, 20, 4000}, {4, 2, 20, 200},  {4, 3, 20, 20},   {5, 1, 10, 4000},
                        {5, 2, 10, 200},  {5, 3, 10, 30},   {5, 4, 10, 5}};
  std::minstd_rand engine(1);  // NOLINT(bugprone-random-generator-seed): runs should be alike
  for (const Index dim : {4, 5}) {
    for (Index rank = 1; rank <= dim; ++rank) {
      const Scan scan = drawn_scan(dim, rank, engine);
      add_fourier(
          text("/drawn:", ShapeText{scan.shape}, "/m:", rank, "/P:", scan.views, "/tol:", scan.tol),
          scan, 1);
    }
  }
  for (const Scan& scan : scans) {
    for (const Index batch : {1, 4}) add_fourier(text(scan.name(), "/batch:", batch), scan, batch);
    add_others(scan);
    if (scan.dim == 2) add_strided(scan);
  }
}

}  // namespace kplane::bench
