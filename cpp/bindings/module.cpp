#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  namespace py = pybind11;
  using namespace kplane;

  py::register_exception<TooLarge>(
      module, "TooLargeError",
      py::make_tuple(py::handle(PyExc_ValueError), py::handle(PyExc_MemoryError)));
  module.attr("version") = version();
  module.def("set_num_threads", &set_num_threads);
  module.def("get_num_threads", &get_num_threads);
  module.def("available_isas", &available_isas);
  module.def("active_isa", &active_isa);
  bindings::bind_devices(module);
  bindings::bind_frames(module);
  bindings::bind_transform(module);
  bindings::bind_networks(module);
  bindings::bind_native_space(module);
  bindings::bind_openmp(module);
  bindings::bind_crew(module);
  bindings::bind_training(module);
  bindings::bind_solver(module);
}
