#include "kplane/transform.hpp"

#include <optional>
#include <string>

#include "cpu/circulant.hpp"
#include "data.hpp"

namespace kplane::bindings {
namespace {

using WindowName = std::optional<std::string>;

Window to_window(const WindowName& name) { return name ? window_from_name(*name) : Window::none; }

/// A method (input, output, batch, check_finite, where, extra…) that forwards to `call`.
template <class... Extra, class Call>
auto method(Call call) {
  return [call](const Transform& op, Data in, Data out, Index batch, bool check_finite,
                Placement where, const Extra&... extra) {
    run_typed(in, [&]<class T>(T) {
      call(op, in.as<const T>().data(), out.as<T>().data(), CallOptions{batch, check_finite, where},
           extra...);
    });
  };
}

template <class T>
void bind_circulant(py::module_& module, const char* name) {
  using Shape = const std::vector<Index>&;
  py::class_<cpu::Circulant<T>>(module, name)
      .def(py::init([](Shape shape, Shape period, const Array<T>& responses) {
        return std::make_unique<cpu::Circulant<T>>(shape, period, as_span(responses));
      }))
      .def("apply", [](const cpu::Circulant<T>& self, Data in, Data out) {
        run_native([&] { self.apply(in.as<const T>(), out.as<T>()); });
      });
}

}  // namespace

void bind_transform(py::module_& module) {
  bind_circulant<float>(module, "Circulant32");
  bind_circulant<double>(module, "Circulant64");
  using Op = const Transform&;
  using Values = const Array<double>&;
  py::class_<Transform>(module, "Transform")
      .def(py::init([](std::vector<Index> shape, Index rank, Values frames, Values spacing,
                       std::vector<Index> detector_shape, Values detector_spacing,
                       Values detector_offset, Values weights, double tol, bool direct,
                       bool orthonormal) {
        return run_native([&] {
          return Transform({std::move(shape), rank, to_vector(frames), to_vector(spacing),
                            std::move(detector_shape), to_vector(detector_spacing),
                            to_vector(detector_offset), to_vector(weights), tol,
                            direct ? Method::direct : Method::fourier, orthonormal});
        });
      }))
      .def("frames", [](Op op) { return to_array(op.spec().frames); })
      .def("spacing", [](Op op) { return op.spec().spacing; })
      .def("detector_shape", [](Op op) { return op.spec().detector_shape; })
      .def("detector_spacing", [](Op op) { return op.spec().detector_spacing; })
      .def("detector_offset", [](Op op) { return to_array(op.spec().detector_offset); })
      .def("weights", [](Op op) { return to_array(run_native([&] { return op.weights(); })); })
      .def("stacked_axes",
           [](Op op) {
             py::list axes;
             for (const auto& [detector_axis, grid_axis, direction, first] : op.stacked_axes())
               axes.append(py::make_tuple(detector_axis, grid_axis, direction, first));
             return axes;
           })
      .def("some_views", &Transform::some_views)
      .def("period", &Transform::period)
      .def("forward",
           method([](Op op, auto in, auto out, auto options) { op.forward(in, out, options); }))
      .def("adjoint",
           method([](Op op, auto in, auto out, auto options) { op.adjoint(in, out, options); }))
      .def("backproject",
           method([](Op op, auto in, auto out, auto options) { op.backproject(in, out, options); }))
      .def("backproject_at", method<Data>([](Op op, auto in, auto out, auto options, Data points) {
             op.backproject(in, points.as<const double>(), out, options);
           }))
      .def("filter", method<WindowName>([](Op op, auto in, auto out, auto options, auto& window) {
             op.filter(in, out, to_window(window), options);
           }))
      .def("fbp", method<WindowName>([](Op op, auto in, auto out, auto options, auto& window) {
             op.fbp(in, out, to_window(window), options);
           }))
      .def("fbp_adjoint",
           method<WindowName>([](Op op, auto in, auto out, auto options, auto& window) {
             op.fbp_adjoint(in, out, to_window(window), options);
           }));
}

}  // namespace kplane::bindings
