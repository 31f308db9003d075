// What the cases share: their sites, their random arrays, and their counters.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "site.hpp"

namespace kplane::bench {

/// What one call does.
struct Work {
  double items;  // samples, pairs of a point and an atom, or frames
  double flops;  // that the method needs, with none for weights, indices or padding in registers
  double bytes;  // of its input and its result
};

/// One run of a case, in the precision T.
template <class T>
class Run {
 public:
  Run(benchmark::State& state, Site site) : state_(state), site_(site) {}

  /// Random values, in the site's memory.
  template <class Value = T>
  View<Value> array(Index size) {
    std::vector<Value> values(size);
    for (Value& value : values) value = std::uniform_real_distribution<Value>(-1, 1)(engine_);
    return placed(values);
  }

  template <class Value>
  View<Value> placed(const std::vector<Value>& values) {
    if constexpr (kHasCuda) {
      if (site_.gpu()) {
        void* memory = owned_.emplace_back(copy_to_gpu(std::as_bytes(std::span(values)))).get();
        return {static_cast<Value*>(memory), values.size()};
      }
    }
    const auto copy = std::make_shared<std::vector<Value>>(values);
    owned_.push_back(copy);
    return *copy;
  }

  /// Times warm calls of call(options), with a workspace and with no scan for NaN.
  template <class Call>
  void measure(Work work, const Call& call) {
    const Peaks& peaks = site_.peaks();
    if (!site_.gpu()) set_num_threads(site_.threads);
    Workspace workspace;
    const auto finish = [&] {
      call(RunOptions{false, site_.where(), &workspace});
      if constexpr (kHasCuda) {
        if (site_.gpu()) wait_for_gpu();
      }
    };
    finish();
    const auto start = std::chrono::steady_clock::now();
    for ([[maybe_unused]] auto iteration : state_) finish();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const double calls = double(state_.iterations()) / time.count();
    const double peak = sizeof(T) == 4 ? peaks.single_flops : peaks.double_flops;
    state_.counters["items/s"] = calls * work.items;
    state_.counters["flops/s"] = calls * work.flops;
    state_.counters["bytes/s"] = calls * work.bytes;
    state_.counters["%arithmetic"] = 100 * calls * work.flops / peak;
    state_.counters["%bandwidth"] = 100 * calls * work.bytes / peaks.bytes;
  }

 private:
  benchmark::State& state_;
  Site site_;
  std::minstd_rand engine_{1};  // NOLINT(bugprone-random-generator-seed): runs should be alike
  std::vector<std::shared_ptr<void>> owned_;
};

/// One thread, all of them, and a GPU if there is one.
const std::vector<Site>& sites();

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

enum class Reach { anywhere, host };

/// Registers body(a Run) for each site.
template <class T, class Body>
void add_case(const std::string& name, const Body& body, Reach reach = Reach::anywhere) {
  for (const Site site : sites()) {
    if (site.gpu() && reach == Reach::host) continue;
    const std::string full = text(name, "/float", 8 * sizeof(T), "/",
                                  site.gpu() ? "gpu" : text("threads:", site.threads));
    benchmark::RegisterBenchmark(full.c_str(),
                                 [=](benchmark::State& state) {
                                   Run<T> run(state, site);
                                   body(run);
                                 })
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

template <class Body>
void add_both_precisions(const std::string& name, const Body& body) {
  add_case<float>(name, body);
  add_case<double>(name, body);
}

std::vector<double> haar_frames(Index count, Index rank, Index dim);

void add_transforms();
void add_atoms();
void add_frames();

}  // namespace kplane::bench
