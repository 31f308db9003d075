#include <array>

#include "harness.hpp"

namespace kplane::bench {

void add_frames() {
  for (const auto& sizes : std::vector<std::array<Index, 3>>{
           {100, 2, 3}, {200'000, 2, 3}, {20'000, 4, 16}, {200, 32, 128}}) {
    const Index count = sizes[0], rank = sizes[1], dim = sizes[2], size = count * rank * dim;
    const std::string name = text("/d:", dim, "/m:", rank, "/batch:", count);
    // Gram–Schmidt takes 2 m² d operations. Drawing the numbers counts as none.
    const Work work{double(count), 2.0 * double(size * rank), 8.0 * double(size)};
    const auto frames_in = [=](Run<double>& run) {
      return View(run.array(size).data(), {count, rank, dim});
    };
    add_case<double>("sample_stiefel" + name, [=](Run<double>& run) {
      const auto frames = frames_in(run);
      run.measure(work, [&](auto how) { sample_stiefel(frames, 0, how); });
    });
    const auto spread = [=](Run<double>& run) {
      const auto frames = frames_in(run);
      run.measure(work, [&](auto /*how*/) { spread_frames(frames); });
    };
    add_case<double>("spread_frames" + name, spread, Reach::host);
    add_case<double>("retract" + name, [=](Run<double>& run) {
      const auto frames = run.placed(haar_frames(count, rank, dim));
      const auto steps = frames_in(run), moved = frames_in(run);
      run.measure({work.items, 3 * work.flops, 3 * work.bytes},
                  [&](auto how) { retract(rank, dim, frames, steps, moved, how); });
    });
  }
}

}  // namespace kplane::bench
