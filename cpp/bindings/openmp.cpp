// Lends kplane the threads of an OpenMP runtime that the process has loaded, such as PyTorch's.
// They spin for a while after each of its loops, and would take the cores from kplane's own.
#include <atomic>
#include <bit>
#include <optional>

#include "bindings.hpp"
#include "kplane/resources.hpp"

namespace kplane::bindings {
namespace {

class OpenMpTeam final : public Executor {
 public:
  /// `address` is that of GOMP_parallel, which the runtimes of GNU, LLVM and Intel all have.
  OpenMpTeam(std::uintptr_t address, int threads)
      : parallel_(std::bit_cast<Parallel>(address)), threads_(threads) {}

  int threads() const override { return threads_; }

  // The team always has the same size, or the runtime would end threads and start them again.
  void run(int count, Task task) override {
    std::atomic<int> next{0};
    auto member = [&] {
      for (int i = next++; i < count; i = next++) task(i);
    };
    parallel_([](void* erased) { (*static_cast<decltype(member)*>(erased))(); }, &member, threads_,
              0);
  }

  std::optional<ResourceScope> scope;

 private:
  using Parallel = void (*)(void (*)(void*), void*, unsigned threads, unsigned flags);

  Parallel parallel_;
  int threads_;
};

}  // namespace

void bind_openmp(py::module_& module) {
  py::class_<OpenMpTeam>(module, "OpenMpTeam")
      .def(py::init<std::uintptr_t, int>())
      .def("__enter__", [](OpenMpTeam& self) { self.scope.emplace(nullptr, &self); })
      .def("__exit__", [](OpenMpTeam& self, const py::args& /*error*/) { self.scope.reset(); });
}

}  // namespace kplane::bindings
