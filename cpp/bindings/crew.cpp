// Python threads that share out the cores among themselves, and that one call can stop.
#include <atomic>
#include <utility>

#include "bindings.hpp"

namespace kplane::bindings {
namespace {

struct Crew {
  std::atomic<int> working{0};
  std::atomic<bool> stopped{false};
};

thread_local Crew* own_crew = nullptr;

struct OwnThread final : Executor {
  int threads() const override { return 1; }
  void run(int count, Task task) override {
    for (int i = 0; i < count; ++i) task(i);
  }
};

/// Signals reach only the main thread, which passes them on to a crew.
void check_interrupt() {
  if (own_crew) {
    if (own_crew->stopped) throw std::runtime_error("stopped");
    return;
  }
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// The last one at work gets the pool's threads.
Executor* executor_for_call() {
  static OwnThread alone;
  if (own_crew) check_interrupt();
  return own_crew && own_crew->working > 1 ? &alone : nullptr;
}

}  // namespace

NativeCall::NativeCall() : resources_(nullptr, executor_for_call()), interrupts_(check_interrupt) {}

void bind_crew(py::module_& module) {
  py::class_<Crew>(module, "Crew")
      .def(py::init())
      .def_static("has_this_thread", [] { return own_crew != nullptr; })
      .def("stop", [](Crew& self) { self.stopped = true; })
      .def("__enter__", [](Crew& self) { own_crew = &self, ++self.working; })
      .def("__exit__", [](Crew& self, const py::args&) { own_crew = nullptr, --self.working; });
}

}  // namespace kplane::bindings
