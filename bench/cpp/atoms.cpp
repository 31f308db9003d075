#include "harness.hpp"

namespace kplane::bench {
namespace {

constexpr Index kAtoms = 1024;

struct Shape {
  Index dim, rank;
  double smoothness;  // the order of the fractional Laplacian, less the rank
};

constexpr Shape kShapes[] = {{2, 1, 1},  {2, 2, 2},  {5, 2, 0.7},
                             {16, 1, 1}, {16, 4, 1}, {128, 2, 1}};

template <class T>
struct Setup {
  Setup(Run<T>& run, const Shape& shape, Index points)
      : space(Operator::fractional_laplacian(double(shape.rank) + shape.smoothness), shape.dim,
              shape.rank),
        plan({space.green(), shape.dim, haar_frames(kAtoms, shape.rank, shape.dim),
              haar_frames(kAtoms, 1, shape.rank)}),
        network({plan.atoms(), haar_frames(1, 1, kAtoms)}),
        x(run.array(points * shape.dim)),
        y(run.array(points)),
        // At full rank an atom is radial, and a pair needs only a distance.
        product(double(shape.rank == shape.dim ? 3 * shape.dim : 2 * shape.rank * shape.dim)) {}

  /// A pair counts as so many `products`, and 2 operations for the sum. ρ itself counts as none.
  Work work(int products, Index results) const {
    const auto pairs = double(y.size() * kAtoms);
    return {pairs, pairs * (products * product + 2), double(x.size() + results) * sizeof(T)};
  }

  NativeSpace space;
  AtomPlan plan;
  Network network;
  View<T> x, y;
  double product;
};

void add_sums(const std::string& name, const Shape& shape, Index points) {
  add_both_precisions("network" + name, [=](auto& run) {
    const Setup s(run, shape, points);
    run.measure(s.work(1, points), [&](auto how) { s.network.evaluate(s.x, s.y, how); });
  });
  add_both_precisions("network_gradient" + name, [=](auto& run) {
    const Setup s(run, shape, points);
    const auto slopes = run.array(s.x.size());
    run.measure(s.work(2, slopes.size()),
                [&](auto how) { s.network.gradient(s.x, slopes, {}, how); });
  });
  add_both_precisions("network_backward" + name, [=]<class T>(Run<T>& run) {
    const Setup s(run, shape, points);
    const Gradients<T> out{.weights = run.template array<double>(kAtoms),
                           .offsets = run.template array<double>(kAtoms * shape.rank),
                           .frames = run.template array<double>(kAtoms * shape.rank * shape.dim)};
    run.measure(s.work(2, points), [&](auto how) { s.network.backward(s.x, s.y, out, how); });
  });
  add_both_precisions("correlate" + name, [=](auto& run) {
    const Setup s(run, shape, points);
    const auto sums = run.array(kAtoms);
    run.measure(s.work(1, points + kAtoms),
                [&](auto how) { s.plan.correlate(s.x, s.y, 1, sums, how); });
  });
  for (const bool stable : {false, true}) {
    add_both_precisions((stable ? "stable_kernel" : "atom_matrix") + name, [=](auto& run) {
      const Setup s(run, shape, points);
      const auto matrix = run.array(points * kAtoms);
      run.measure(s.work(1, matrix.size()), [&](auto how) {
        stable ? s.space.kernel(s.plan, s.x, matrix, how) : s.plan.matrix(s.x, matrix, how);
      });
    });
  }
}

void add_pointwise() {
  constexpr Index kPoints = 1 << 20;
  for (const auto& [name, op] : {std::pair{"power", Operator::fractional_laplacian(2.7)},
                                 std::pair{"thin_plate", Operator::fractional_laplacian(4)},
                                 std::pair{"matern", Operator::bessel_potential(5)},
                                 std::pair{"table", Operator::bessel_potential(3.3)}}) {
    add_both_precisions(text("green/", name), [op = op]<class T>(Run<T>& run) {
      const Green green(op, 2);
      const auto radii = run.array(kPoints), values = run.array(kPoints);
      run.measure({kPoints, 0, 2.0 * kPoints * sizeof(T)},
                  [&](auto how) { green.evaluate(radii, values, how); });
    });
  }
  for (const Index dim : {2, 16}) {
    add_both_precisions(text("polynomial/d:", dim, "/degree:2"), [=]<class T>(Run<T>& run) {
      const Index terms = Polynomial::monomial_count(dim, 2);
      const Polynomial polynomial(dim, 2, 1, haar_frames(1, 1, terms));
      const auto x = run.array(kPoints * dim), y = run.array(kPoints);
      run.measure({kPoints, 3.0 * double(terms) * kPoints, double(x.size() + kPoints) * sizeof(T)},
                  [&](auto how) { polynomial.evaluate(x, y, how); });
    });
  }
}

}  // namespace

void add_atoms() {
  for (const Shape& shape : kShapes) {
    const std::string name = text("/d:", shape.dim, "/m:", shape.rank);
    for (const Index points : {1, 100, 10'000})
      add_sums(text(name, "/batch:", points), shape, points);
    const auto project = [=](Run<double>& run) {
      const Setup s(run, shape, 1);
      const PolynomialProjector projector = s.space.projector();
      run.measure({kAtoms, 0, double(s.network.frames().size_bytes())},
                  [&](auto /*how*/) { benchmark::DoNotOptimize(projector.project(s.network)); });
    };
    add_case<double>("project_network" + name, project, Reach::host);
  }
  add_pointwise();
}

}  // namespace kplane::bench
