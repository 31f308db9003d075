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
    const cpu::ViewStage<double> stage{projector.plan().forward_scale};
    const BufferPool pool;
    const auto f = normals<double>(stack.volume.size, 2), g = normals<double>(stack.views.size, 3);
    std::vector<double> views(g.size()), volume(f.size());
    const auto project = [&](Direction direction, const double* from, double* to) {
      const auto run = [&](Index count, const cpu::Items<double>& item) {
        projector.run(direction, count, item, stage);
      };
      cpu::project_layers<double>(direction, stack, run, from, to, 1, pool);
    };
    project(Direction::forward, f.data(), views.data());
    project(Direction::transposed, g.data(), volume.data());
    CHECK(error(views, exact_views(geometry, f.data())) < 1e-8);
    CHECK(transpose_gap(f, views, g, volume) < 1e-12);
  }
}

}  // namespace
}  // namespace kplane::test
