// Below the public API, projection takes any matrices.
#include <doctest/doctest.h>

#include "cpu/projector.hpp"
#include "support.hpp"
#include "truth.hpp"

namespace kplane::test {
namespace {

TEST_CASE("the slice kernel takes matrices that are not orthonormal, or not of full rank" *
          doctest::test_suite("cpu")) {
  for (const Index rank : {1, 2}) {
    Geometry geometry(resolve({.shape = {7, 6, 5},
                               .rank = rank,
                               .frames = haar_frames(4, rank, 3),
                               .detector_shape = {9}}));
    geometry.matrices = normals<double>(4 * rank * 3, 1);
    // The last row of the first view repeats its first, and the second view is zero.
    for (int j = 0; j < 3; ++j) geometry.matrices[(rank - 1) * 3 + j] = geometry.matrices[j];
    std::fill_n(&geometry.matrices[rank * 3], rank * 3, 0.0);

    const Stack stack(geometry);
    const cpu::Projector<double> projector(geometry, 1e-9);
    const cpu::ViewStage<double> stage{{0, 4}, projector.plan().forward_scale};
    const Layout grid = Layout::row_major({1, 7, 6, 5});
    const Layout detector = Layout::row_major({1, 4, 9, rank == 2 ? 9 : 1});
    const auto f = normals<double>(grid.size(), 2), g = normals<double>(detector.size(), 3);
    std::vector<double> views(g.size()), volume(f.size());
    const auto project = [&](TransformRequest<double> request) {
      request.batch = 1;
      cpu::project_layers<double>(stack, request, [&](Index count, const cpu::Items<double>& item) {
        projector.run(request.direction(), count, item, stage);
      });
    };
    const LayerLayout on_grid = stack.volume.place(grid), on_detector = stack.views.place(detector);
    project({.operation = Operation::forward,
             .views = stage.views,
             .in = f.data(),
             .out = views.data(),
             .in_layers = on_grid,
             .out_layers = on_detector});
    project({.operation = Operation::adjoint,
             .views = stage.views,
             .in = g.data(),
             .out = volume.data(),
             .in_layers = on_detector,
             .out_layers = on_grid});
    CHECK(error(views, exact_views(geometry, f.data())) < 1e-8);
    CHECK(transpose_gap(f, views, g, volume) < 1e-12);
  }
}

}  // namespace
}  // namespace kplane::test
