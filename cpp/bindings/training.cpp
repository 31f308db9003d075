#include "data.hpp"
#include "training/free_atoms.hpp"
#include "training/nonnegative.hpp"

namespace kplane::bindings {
namespace {

using Doubles = Array<double>;
using training::FreeAtoms;

Doubles empty_planes(const FreeAtoms& atoms) {
  return Doubles({atoms.size(), atoms.rank(), atoms.dim() + 1});
}

void bind_free_atoms(py::module_& module) {
  py::class_<FreeAtoms>(module, "FreeAtoms")
      .def(py::init([](const Green& green, const Doubles& planes, const Doubles& weights) {
        return std::make_unique<FreeAtoms>(green, planes.shape(2) - 1, as_span(planes),
                                           as_span(weights), weights.shape(1));
      }))
      // `units` holds the shift and the scale of the atoms' input, and then the polynomial's.
      .def(py::init([](const Green& green, const Doubles& planes, const Doubles& weights,
                       Index outputs, Index degree, const Doubles& coefficients,
                       const Doubles& units) {
        const Index dim = units.shape(1);
        const auto row = [&](Index k) { return std::vector(units.data(k), units.data(k) + dim); };
        std::optional<Polynomial> skip;
        if (degree >= 0)
          skip.emplace(dim, degree, outputs, to_vector(coefficients), row(2), row(3));
        return std::make_unique<FreeAtoms>(green, dim, as_span(planes), as_span(weights), outputs,
                                           std::move(skip), row(0), row(1));
      }))
      .def("network", &FreeAtoms::network)
      .def_property_readonly("polynomial", &FreeAtoms::polynomial)
      .def_property_readonly("size", &FreeAtoms::size)
      .def_property_readonly("outputs", &FreeAtoms::outputs)
      .def_property_readonly("sum_count", &FreeAtoms::sum_count)
      .def("planes",
           [](const FreeAtoms& self) {
             Doubles planes = empty_planes(self);
             self.write_planes(planes.mutable_data());
             return planes;
           })
      .def("evaluate",
           [](const FreeAtoms& self, Data points, Data values, Placement where) {
             run_typed(points, [&]<class T>(T) {
               self.evaluate(points.as<const T>(), values.as<T>(), where);
             });
           })
      .def("differentiate",
           [](const FreeAtoms& self, Data points, Data residuals, Data sums, Placement where,
              Data of_points) {
             run_typed(points, [&]<class T>(T) {
               self.differentiate(points.as<const T>(), residuals.as<const T>(), sums.as<double>(),
                                  where, of_points.as<T>());
             });
           })
      .def("pull_back", [](const FreeAtoms& self, const Doubles& sums) {
        Doubles gradients = empty_planes(self);
        self.pull_back(as_span(sums), gradients.mutable_data());
        return gradients;
      });
}

}  // namespace

void bind_training(py::module_& module) {
  bind_free_atoms(module);
  module.def("minimize_nonnegative", [](const Doubles& hessian, const Doubles& gradient,
                                        double tolerance, const Doubles& start) {
    std::vector<double> x = to_vector(start);
    run_native(
        [&] { training::minimize_nonnegative(as_span(hessian), as_span(gradient), tolerance, x); });
    return to_array(x);
  });
}

}  // namespace kplane::bindings
