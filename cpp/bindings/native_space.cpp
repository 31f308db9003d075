#include "kplane/native_space.hpp"

#include "data.hpp"

namespace kplane::bindings {
namespace {

using Doubles = Array<double>;

/// `call` takes flat points, which it may keep or change, and returns dense float64 values.
Function to_function(const py::function& call, Index outputs) {
  const auto evaluate = [&call](std::span<const double> points, std::span<double> values) {
    const py::gil_scoped_acquire acquire;
    const Doubles result(call(to_array(points)));
    if (result.size() != std::ssize(values))
      throw std::logic_error("a function gave the wrong size");
    std::ranges::copy(as_span(result), values.begin());
  };
  return {evaluate, outputs};
}

/// Binds `name` for a callable and for grid samples. `finish` converts what `apply` returns.
template <class Apply, class Finish>
void bind_integrals(py::class_<PolynomialProjector>& projector, const char* name, Apply apply,
                    Finish finish) {
  projector
      .def(name,
           [=](const PolynomialProjector& self, const py::function& f, Index outputs, double step,
               double tol) {
             return finish(run_native(
                 [&] { return apply(self, to_function(f, outputs), Quadrature{step, tol}); }));
           })
      .def(name, [=](const PolynomialProjector& self, const Doubles& values, Index outputs,
                     std::vector<Index> shape, const Doubles& spacing) {
        const GridSamples f{as_span(values), std::move(shape), to_vector(spacing), outputs};
        return finish(run_native([&] { return apply(self, f); }));
      });
}

template <class Argument>
void bind_exact(py::class_<PolynomialProjector>& projector) {
  using Self = const PolynomialProjector&;
  projector
      .def("project",
           [](Self self, const Argument& f) { return run_native([&] { return self.project(f); }); })
      .def("complement", [](Self self, const Argument& f) {
        return run_native([&] { return self.complement(f); });
      });
}

void bind_projector(py::module_& module) {
  using Self = const PolynomialProjector&;
  py::class_<PolynomialProjector> projector(module, "PolynomialProjector");
  projector.def(py::init<Index, Index>())
      .def("exponents", [](Self self) { return to_array(self.exponents()); })
      .def("factorials", [](Self self) { return to_array(self.factorials()); });
  for (const auto& [name, method] : {std::pair{"basis", &PolynomialProjector::basis},
                                     std::pair{"duals", &PolynomialProjector::duals}}) {
    projector.def(name, [write = method](Self self, Data points, Data out) {
      run_native([&] { (self.*write)(points.as<const double>(), out.as<double>()); });
    });
  }
  bind_exact<Polynomial>(projector);
  bind_exact<Network>(projector);
  bind_integrals(
      projector, "project", [](Self self, const auto&... f) { return self.project(f...); },
      [](Polynomial p) { return p; });
  bind_integrals(
      projector, "adjoint", [](Self self, const auto&... g) { return self.adjoint(g...); },
      to_array<std::vector<double>>);
}

/// It empties atoms on the host.
template <class Source>
void write_kernel(const NativeSpace& self, Source& atoms, Data points, Data out, bool check_finite,
                  Placement where) {
  run_typed(points, [&]<class T>(T) {
    self.kernel<T>(std::move(atoms), points.as<const T>(), out.as<T>(), {check_finite, where});
  });
}

}  // namespace

void bind_native_space(py::module_& module) {
  bind_projector(module);
  py::class_<NativeSpace>(module, "NativeSpace")
      .def(py::init([](const Operator& op, Index dim, Index rank) {
        return run_native([&] { return NativeSpace(op, dim, rank); });
      }))
      .def_property_readonly("green", &NativeSpace::green, py::return_value_policy::copy)
      .def_property_readonly("dim", &NativeSpace::dim)
      .def_property_readonly("offset_range", &NativeSpace::offset_range)
      .def("kernel", write_kernel<Atoms>)
      .def("kernel", write_kernel<DeviceAtoms>);
  py::class_<Analysis>(module, "Analysis")
      .def(py::init([](const NativeSpace& space, const Transform& transform) {
        return run_native([&] { return Analysis(space, transform); });
      }))
      .def("run", [](const Analysis& self, Data in, Data out, Index batch, bool check_finite,
                     Placement where) {
        run_typed(in, [&]<class T>(T) {
          self(in.as<const T>().data(), out.as<T>().data(), {batch, check_finite, where});
        });
      });
}

}  // namespace kplane::bindings
