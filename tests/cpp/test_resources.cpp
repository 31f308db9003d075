// Workspaces and executors. tests/consumer/allocations.cpp counts every allocation of a warm call.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <thread>

#include "kplane/kplane.hpp"
#include "support.hpp"

namespace kplane::test {
namespace {

struct Host : Executor {
  explicit Host(std::function<void(int, Task)> how) : schedule(std::move(how)) {}

  int threads() const override { return 3; }
  void run(int count, Task task) override {
    ++loops;
    schedule(count, task);
  }

  std::function<void(int, Task)> schedule;
  int loops = 0;
};

void on_threads(int count, Executor::Task task) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
}

struct Batch {
  Transform op{{.shape = {30, 40}, .frames = haar_frames(20, 1, 2), .detector_shape = {50}}};
  std::vector<float> views = normals<float>(13 * 20 * 50, 1);

  std::vector<float> fbp(RunOptions options = {}) const {
    std::vector<float> volumes(13 * 30 * 40);
    op.fbp<float>(views, volumes, Window::none, options);
    return volumes;
  }
};

TEST_SUITE_BEGIN("cpu");

TEST_CASE("an executor gives the result of the pool, however it runs its tasks") {
  const Batch batch;
  const auto wanted = batch.fbp();
  const auto backwards = [](int count, Executor::Task task) {
    while (count-- > 0) task(count);
  };
  // A work-stealing scheduler may run another call on the thread that waits.
  const auto stealing = [&](int count, Executor::Task task) {
    const std::jthread others(on_threads, count, task);
    CHECK(batch.fbp() == wanted);
  };
  for (Host host : {Host(on_threads), Host(backwards), Host(stealing)}) {
    Workspace workspace;
    CHECK(batch.fbp({.workspace = &workspace, .executor = &host}) == wanted);
    CHECK(host.loops > 0);
  }
}

TEST_CASE("an error inside an executor's tasks reaches the caller") {
  Host host(on_threads);
  const Green green(Operator::fractional_laplacian(40), 1, true);
  const AtomPlan plan({green, 1, std::vector(64, 1.0), normals<double>(64, 1)});
  std::vector<float> points = normals<float>(20'000, 2), matrix(64 * points.size());
  points.back() = 1e10;
  const ResourceScope scope(nullptr, &host);
  CHECK_THROWS_WITH(plan.matrix<float>(points, matrix), doctest::Contains("overflows"));
  CHECK(host.loops > 0);
}

TEST_CASE("a workspace takes its memory from the caller, and stops growing") {
  const Batch batch;
  std::vector<std::byte> memory(8 << 20);
  std::pmr::monotonic_buffer_resource source(memory.data(), memory.size(),
                                             std::pmr::null_memory_resource());
  Workspace workspace(&source);
  // In the first call one thread does everything, and in the second all take part.
  Host lazy([](int /*count*/, Executor::Task task) { task(0); }), busy(on_threads);
  const auto wanted = batch.fbp();
  CHECK(batch.fbp({.workspace = &workspace, .executor = &lazy}) == wanted);
  const std::size_t bytes = workspace.bytes();
  CHECK(batch.fbp({.workspace = &workspace, .executor = &busy}) == wanted);
  CHECK(workspace.bytes() == bytes);
  CHECK(std::ranges::count(memory, std::byte{0}) < std::ssize(memory));

  Workspace starved(std::pmr::null_memory_resource());
  CHECK_THROWS_AS(batch.fbp({.workspace = &starved}), std::bad_alloc);
  CHECK(batch.fbp() == wanted);
}

TEST_CASE("a workspace serves one thread at a time") {
  const Batch batch;
  Workspace workspace;
  const auto from_another_thread = [&] {
    std::string refusal;
    std::jthread([&] {
      try {
        batch.fbp({.workspace = &workspace});
      } catch (const std::invalid_argument& error) {
        refusal = error.what();
      }
    }).join();
    return refusal;
  };
  {
    const ResourceScope scope(&workspace, nullptr);
    batch.fbp({.workspace = &workspace});
    CHECK(from_another_thread().starts_with("the workspace is in use"));
  }
  CHECK(from_another_thread().empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace kplane::test
