// Microbenchmarks of every primitive. docs/performance.md explains the counters.
#include "harness.hpp"

namespace kplane::bench {

const std::vector<Site>& sites() {
  static const std::vector<Site> kSites = [] {
    std::vector<Site> found{{1}};
    if (get_num_threads() > 1) found.push_back({get_num_threads()});
    if (!cuda_report().devices.empty()) found.push_back({0});
    return found;
  }();
  return kSites;
}

std::vector<double> haar_frames(Index count, Index rank, Index dim) {
  std::vector<double> frames(frame_values(count, rank, dim));
  sample_stiefel(count, rank, dim, 0, frames.data());
  return frames;
}

}  // namespace kplane::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that ends the run
  using namespace kplane::bench;
  // There are many cases. A later option replaces this one.
  std::string brief = "--benchmark_min_time=0.05";
  std::vector<char*> arguments(argv, argv + argc++);
  arguments.insert(arguments.begin() + 1, brief.data());
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 1;

  benchmark::AddCustomContext("instruction set", std::string(kplane::active_isa()));
  for (const Site site : sites()) {
    const auto [single, twice, bytes] = site.peaks();
    benchmark::AddCustomContext(text("peaks of ", site.gpu() ? kplane::cuda_report().devices[0].name
                                                             : text(site.threads, " thread(s)")),
                                text(int(single / 1e9), " GFLOP/s in float32, ", int(twice / 1e9),
                                     " in float64, ", int(bytes / 1e9), " GB/s"));
  }
  add_transforms();
  add_atoms();
  add_frames();
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}
