// What the binding files share. Python has already converted arrays, and C++ does the checking.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "kplane/resources.hpp"
#include "kplane/runtime.hpp"
#include "support/append.hpp"

namespace kplane::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), std::size_t(array.size())};
}

inline std::vector<double> to_vector(const Array<double>& array) {
  std::vector<double> values;
  append(values, array.data(), array.size());
  return values;
}

template <class Values>
auto to_array(const Values& values) {
  return Array<typename Values::value_type>(std::ssize(values), values.data());
}

/// While this lives the GIL is released, and Ctrl-C stops the core's work.
class NativeCall {
 public:
  NativeCall();

 private:
  py::gil_scoped_release release_;
  ResourceScope resources_;
  InterruptScope interrupts_;
};

template <class Work>
decltype(auto) run_native(const Work& work) {
  const NativeCall call;
  return work();
}

void bind_crew(py::module_& module);
void bind_devices(py::module_& module);
void bind_frames(py::module_& module);
void bind_transform(py::module_& module);
void bind_networks(py::module_& module);
void bind_native_space(py::module_& module);
void bind_openmp(py::module_& module);
void bind_solver(py::module_& module);
void bind_training(py::module_& module);

}  // namespace kplane::bindings
