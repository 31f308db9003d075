// A call on strided views gives what it gives on dense arrays, and touches nothing in the gaps.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "kplane/kplane.hpp"
#include "site.hpp"
#include "support.hpp"

namespace kplane::test {
namespace {

using Shape = std::vector<Index>;

enum class Order { dense, padded, reversed, column_major, shuffled };
constexpr Order kOrders[] = {Order::padded, Order::reversed, Order::column_major};

/// Values that lie scattered in a larger array, which is NaN elsewhere.
class Scattered {
 public:
  Scattered(const Shape& shape, Order order, const std::vector<double>& values = {}) {
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    std::mt19937 engine(seed() + unsigned(values.size()));
    if (order == Order::column_major) std::ranges::reverse(axes);
    if (order == Order::shuffled) std::ranges::shuffle(axes, engine);
    const bool gaps = order != Order::dense && order != Order::column_major;
    Shape strides(shape.size());
    Index size = order == Order::shuffled ? 2 : 1;
    for (std::size_t j : axes) {
      const bool flips =
          order == Order::shuffled ? engine() % 2 == 1 : order == Order::reversed && j != axes[0];
      strides[j] = flips ? -size : size;
      start_ += flips ? size * (shape[j] - 1) : 0;
      size *= shape[j] + (gaps ? 2 : 0);
    }
    layout_ = Layout::strided(shape, strides);
    storage_.assign(size, NAN);
    for (Index i = 0; i < std::ssize(values); ++i) storage_[start_ + layout_.offset(i)] = values[i];
  }

  View<double> view() {
    if (!mirror_) mirror_.emplace(storage_, site());
    return {mirror_.value().data() + start_, layout_};
  }

  std::vector<double> values() {
    mirror_.reset();
    std::vector<double> dense(layout_.size());
    for (Index i = 0; i < layout_.size(); ++i) dense[i] = storage_[start_ + layout_.offset(i)];
    CHECK(std::ranges::count_if(storage_, [](double x) { return !std::isnan(x); }) ==
          layout_.size());
    return dense;
  }

 private:
  Index start_ = 0;
  Layout layout_;
  std::vector<double> storage_;
  std::optional<Mirror<double>> mirror_;
};

/// call(input, result, options) must agree in every order with a flat call on the CPU.
template <class Call>
void check_orders(const Shape& from, const Shape& to, const Call& call) {
  const auto input = normals<double>(Layout::row_major(from).size(), 5);
  std::vector<double> wanted(Layout::row_major(to).size());
  call(View<const double>(input), View<double>(wanted), RunOptions{});
  for (int k = 0; k < 5; ++k) {
    CAPTURE(k);
    // In the last two, one array is plain and the other is not.
    Scattered source(from, k < 3 ? kOrders[k] : k == 3 ? Order::shuffled : Order::dense, input);
    Scattered target(to, k < 3 ? kOrders[k] : k == 3 ? Order::dense : Order::shuffled);
    call(source.view(), target.view(), on_site());
    CHECK(error(target.values(), wanted) < 1e-6);
  }
}

Shape joined(Shape leading, const Shape& rest) {
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

TEST_CASE("the transform takes views with any strides") {
  const std::vector radians{0.1, 0.9, 2.0};
  std::vector<double> tilts(18), about_last(18);
  tilt_frames(radians, tilts.data());
  for (Index row = 0; row < 6; ++row)
    std::reverse_copy(&tilts[3 * row], &tilts[3 * row] + 3, &about_last[3 * row]);
  for (TransformSpec spec : std::vector<TransformSpec>{
           {.shape = {6, 19}, .frames = haar_frames(3, 1, 2)},
           {.shape = {4, 3, 5}, .rank = 2, .frames = haar_frames(3, 2, 3)},
           {.shape = {2, 5, 4}, .rank = 2, .frames = tilts},
           {.shape = {2, 5, 4}, .rank = 2, .frames = tilts, .detector_shape = {4, 7}},
           {.shape = {5, 4, 2}, .rank = 2, .frames = about_last}}) {
    CAPTURE(spec.shape[0]);
    spec.tol = 1e-8;
    const Transform op(spec);
    spec.method = Method::direct;
    const Transform direct(spec);
    const Shape volume = joined({2}, spec.shape), views = joined({2, 3}, op.spec().detector_shape);
    for (const Transform& each : {op, direct}) {
      check_orders(volume, views, [&](auto f, auto g, auto how) { each.forward(f, g, how); });
      check_orders(views, volume, [&](auto g, auto f, auto how) { each.adjoint(g, f, how); });
    }
    const Window hann = Window::hann;
    check_orders(views, volume, [&](auto g, auto f, auto how) { op.fbp(g, f, hann, how); });
    if (spec.rank > 1) continue;
    check_orders(volume, views, [&](auto f, auto g, auto how) { op.fbp_adjoint(f, g, hann, how); });
    check_orders(views, views, [&](auto g, auto h, auto how) { op.filter(g, h, hann, how); });
    const auto g = normals<double>(Layout::row_major(views).size(), 6);
    check_orders({9, 2}, {2, 9}, [&](auto x, auto y, RunOptions how) {
      op.backproject(in(g, how.where), x, y, how);
    });
  }
}

TEST_CASE("atoms, networks and frames take views with any strides") {
  const NativeSpace space(Operator::fractional_laplacian(3), 3, 2);
  const Atoms atoms{space.green(), 3, haar_frames(5, 2, 3), normals<double>(10, 1)};
  const AtomPlan plan(atoms);
  const Network f({atoms, normals<double>(10, 2), 2, Polynomial(3, 1, 2, normals<double>(8, 3))});
  const auto seeds = normals<double>(42, 4);
  check_orders({21, 3}, {21, 5}, [&](auto x, auto y, auto how) { plan.matrix(x, y, how); });
  check_orders({21, 3}, {21, 5}, [&](auto x, auto y, auto how) { space.kernel(plan, x, y, how); });
  check_orders({21, 3}, {21, 2}, [&](auto x, auto y, auto how) { f.evaluate(x, y, how); });
  check_orders({21, 3}, {21, 2, 3}, [&](auto x, auto y, auto how) { f.gradient(x, y, {}, how); });
  check_orders({21, 3}, {21, 4},
               [&](auto x, auto y, auto how) { f.polynomial()->basis(x, y, how); });
  check_orders({21, 3}, {21, 3}, [&](auto r, auto y, auto how) { f.green().evaluate(r, y, how); });
  check_orders({21, 3}, {5, 2}, [&](auto x, auto y, RunOptions how) {
    plan.correlate(x, in(seeds, how.where), 2, y, how);
  });
  check_orders({21, 3}, {5, 2, 3}, [&](auto x, auto frames, RunOptions how) {
    std::vector<double> offsets(10);
    f.backward<double>(x, in(seeds, how.where),
                       {.offsets = out(offsets, how.where), .frames = frames}, how);
  });
  check_orders({5, 2, 3}, {5, 2, 3}, [&](auto steps, auto moved, RunOptions how) {
    retract(2, 3, in(atoms.frames, how.where), steps, moved, how);
  });
  Scattered frames({5, 2, 3}, Order::shuffled);
  sample_stiefel(frames.view(), seed(), on_site());
  CHECK(error(frames.values(), atoms.frames) < 1e-12);
}

TEST_CASE("projectors take views, and large copies go in tiles" * doctest::test_suite("cpu")) {
  const PolynomialProjector projector(2, 1);
  check_orders({7, 2}, {7, 3}, [&](auto x, auto y, auto) { projector.duals(x, y); });
  const auto samples = normals<double>(12, 1);
  const auto project = [&](View<const double> values) {
    const Polynomial part = projector.project(GridSamples{values, {3, 4}, {1, 1}});
    return std::vector(part.coefficients().begin(), part.coefficients().end());
  };
  CHECK(project(Scattered({3, 4}, Order::shuffled, samples).view()) == project(samples));

  const Green green(Operator::fractional_laplacian(2), 1);
  for (const Shape& shape : {Shape{3, 9001}, Shape{9001, 3}, Shape{37, 1, 5, 301}})
    check_orders(shape, shape, [&](auto r, auto y, auto how) { green.evaluate(r, y, how); });
}

TEST_CASE("a result may overwrite its input, and an input may repeat along an axis") {
  const Transform op({.shape = {8, 8}, .frames = haar_frames(4, 1, 2), .detector_shape = {16}});
  const auto f = normals<double>(128, 1);
  std::vector<double> wanted(128), both = f;
  op.forward<double>(f, wanted);
  {
    const auto shared = out(both);
    op.forward(View<double>(shared), View<double>(shared), on_site());
  }
  CHECK(error(both, wanted) < 1e-4);

  std::vector<double> repeated;
  for (int row = 0; row < 16; ++row) repeated.insert(repeated.end(), f.begin(), f.begin() + 8);
  op.forward<double>(repeated, wanted);
  op.forward<double>({in(f).data(), {2, 8, 8}, {0, 0, 1}}, out(both), on_site());
  CHECK(error(both, wanted) < 1e-4);
}

TEST_CASE("a bad view is refused, and the result is left as it was") {
  const Transform op({.shape = {4, 6}, .frames = haar_frames(3, 1, 2), .detector_shape = {8}});
  auto f = normals<double>(24, 1);
  std::vector<double> g(24, 7);
  const auto refuses = [&](View<const double> volume, View<double> views, const char* cause) {
    CHECK_THROWS_WITH_AS(op.forward(volume, views, on_site()), doctest::Contains(cause),
                         std::invalid_argument);
  };
  {
    const auto volume = in(f);
    const auto views = out(g);
    refuses({volume.data(), {6, 4}}, views, "must have shape (M, 4, 6), got (6, 4)");
    refuses(volume, {views.data(), 23}, "must have shape (1, 3, 8), got (23,)");
    refuses({nullptr, 24}, views, "null pointer");
    refuses(volume, {views.data(), {3, 8}, {7, 1}}, "keep its elements apart");
    refuses({reinterpret_cast<const double*>(reinterpret_cast<const char*>(volume.data()) + 4), 24},
            views, "aligned");
    f[13] = INFINITY;
    refuses(Scattered({4, 6}, Order::shuffled, f).view(), views, "an infinity at flat index 13");
  }
  CHECK(g == std::vector<double>(24, 7));
  CHECK_THROWS_AS(Layout::row_major({Index{1} << 32, Index{1} << 32}), TooLarge);
  CHECK_THROWS_AS(Layout::strided({2, 2}, {INT64_MAX, 1}), TooLarge);
  CHECK_THROWS_WITH(Layout::row_major({2, -1}), doctest::Contains("negative"));
  CHECK_THROWS_AS(op.forward(f.data(), g.data(), {INT64_MAX / 2}), TooLarge);
}

}  // namespace
}  // namespace kplane::test
