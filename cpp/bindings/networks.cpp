#include <pybind11/stl/filesystem.h>

#include "data.hpp"
#include "green/green.hpp"
#include "kplane/network.hpp"
#include "support/memory.hpp"

namespace kplane::bindings {
namespace {

using Doubles = Array<double>;

/// A property that views an array of its owner, flat and read-only.
template <class Owner>
auto view(std::span<const double> (Owner::*member)() const) {
  return [member](const py::object& self) {
    const std::span<const double> values = (self.cast<const Owner&>().*member)();
    Doubles array(std::ssize(values), values.data(), self);
    array.attr("setflags")(false);
    return array;
  };
}

/// A method that reads one array and fills another, from its two precisions.
template <class Owner>
auto filling(void (Owner::*single)(Input<float>, View<float>, RunOptions) const,
             void (Owner::*twice)(Input<double>, View<double>, RunOptions) const) {
  return [methods = std::tuple(single, twice)](const Owner& self, Data in, Data out,
                                               bool check_finite, Placement where) {
    run_typed(in, [&]<class T>(T) {
      (self.*std::get<sizeof(T) == sizeof(double)>(methods))(in.as<const T>(), out.as<T>(),
                                                             {check_finite, where});
    });
  };
}

/// The call that takes atoms on the host empties them.
template <class Source>
void bind_sums(py::class_<Source> atoms) {
  atoms
      .def("matrix",
           [](Source& self, Data points, Data out, bool check_finite, Placement where) {
             run_typed(points, [&]<class T>(T) {
               atom_matrix<T>(std::move(self), points.as<const T>(), out.as<T>(),
                              {check_finite, where});
             });
           })
      .def("correlate", [](Source& self, Data points, Data residuals, Index outputs, Data out,
                           bool check_finite, Placement where) {
        run_typed(points, [&]<class T>(T) {
          correlate<T>(std::move(self), points.as<const T>(), residuals.as<const T>(), outputs,
                       out.as<T>(), {check_finite, where});
        });
      });
}

void bind_operators(py::module_& module) {
  py::class_<Operator>(module, "Operator")
      .def_static("fractional_laplacian", &Operator::fractional_laplacian)
      .def_static("bessel_potential", &Operator::bessel_potential)
      .def_static("radial",
                  [](const Doubles& samples, Index null_degree) {
                    return Operator::radial(to_vector(samples), null_degree);
                  })
      .def_static("symbol_frequencies", [] { return to_array(Operator::symbol_frequencies()); })
      .def_property_readonly("kind", [](const Operator& self) { return int(self.kind()); })
      .def_property_readonly("order", &Operator::order)
      .def_property_readonly("null_degree", &Operator::null_degree)
      .def_property_readonly("samples", view(&Operator::samples))
      .def("symbol", py::vectorize(&Operator::symbol));
  py::class_<Green>(module, "Green")
      .def(py::init([](const Operator& op, Index rank, bool normalized) {
        return run_native([&] { return Green(op, rank, normalized); });
      }))
      .def_property_readonly("operator", &Green::op)
      .def_property_readonly("rank", &Green::rank)
      .def_property_readonly("normalized", &Green::normalized)
      .def_property_readonly("constant", [](const Green& self) { return self.data().constant; })
      .def("evaluate", filling(&Green::evaluate<float>, &Green::evaluate<double>))
      .def("derivative", filling(&Green::derivative<float>, &Green::derivative<double>));
}

void bind_atoms(py::module_& module) {
  bind_sums(py::class_<Atoms>(module, "Atoms")
                .def(py::init([](const Green& green, Index dim, const Doubles& frames,
                                 const Doubles& offsets) {
                  return run_native(
                      [&] { return Atoms{green, dim, to_vector(frames), to_vector(offsets)}; });
                })));
  bind_sums(py::class_<DeviceAtoms>(module, "DeviceAtoms")
                .def(py::init([](const Green& green, Index dim, Data frames, Data offsets) {
                       return DeviceAtoms{green, dim, frames.as<const double>(),
                                          offsets.as<const double>()};
                     }),
                     py::keep_alive<1, 4>(), py::keep_alive<1, 5>()));
  for (const auto& [name, function] :
       {std::pair{"project_tangent", &project_tangent}, std::pair{"retract", &retract}}) {
    module.def(name, [call = function](Index rank, Index dim, Data frames, Data directions,
                                       Data out, bool check_finite, Placement where) {
      run_native([&] {
        call(rank, dim, frames.as<const double>(), directions.as<const double>(), out.as<double>(),
             {check_finite, where});
      });
    });
  }
}

void bind_polynomial(py::module_& module) {
  py::class_<Polynomial>(module, "Polynomial")
      .def(py::init([](Index dim, Index degree, Index outputs, const Doubles& coefficients,
                       const Doubles& centre, const Doubles& scale) {
        return Polynomial(dim, degree, outputs, to_vector(coefficients), to_vector(centre),
                          to_vector(scale));
      }))
      .def_static("monomial_count", &Polynomial::monomial_count)
      .def_property_readonly("dim", &Polynomial::dim)
      .def_property_readonly("degree", &Polynomial::degree)
      .def_property_readonly("outputs", &Polynomial::outputs)
      .def_property_readonly("monomials", &Polynomial::monomials)
      .def_property_readonly("coefficients", view(&Polynomial::coefficients))
      .def_property_readonly("centre", view(&Polynomial::centre))
      .def_property_readonly("scale", view(&Polynomial::scale))
      .def("basis", filling(&Polynomial::basis<float>, &Polynomial::basis<double>))
      .def("evaluate", filling(&Polynomial::evaluate<float>, &Polynomial::evaluate<double>))
      .def("gradient", filling(&Polynomial::gradient<float>, &Polynomial::gradient<double>))
      .def("exponents", [](const Polynomial& self) { return to_array(self.exponents()); });
}

void bind_network(py::module_& module) {
  using Path = std::filesystem::path;
  py::class_<Network>(module, "Network")
      .def(py::init([](Atoms& atoms, const Doubles& weights, Index outputs,
                       std::optional<Polynomial> polynomial, const Doubles& shift,
                       const Doubles& scale, bool output_axis) {
        return run_native([&] {
          return Network({std::move(atoms), to_vector(weights), outputs, std::move(polynomial),
                          to_vector(shift), to_vector(scale), output_axis});
        });
      }))
      .def_property_readonly("green", &Network::green, py::return_value_policy::copy)
      .def_property_readonly("size", &Network::size)
      .def_property_readonly("dim", &Network::dim)
      .def_property_readonly("outputs", &Network::outputs)
      .def_property_readonly("output_axis", &Network::output_axis)
      .def_property_readonly("frames", view(&Network::frames))
      .def_property_readonly("offsets", view(&Network::offsets))
      .def_property_readonly("weights", view(&Network::weights))
      .def_property_readonly("shift", view(&Network::shift))
      .def_property_readonly("scale", view(&Network::scale))
      .def_property_readonly("polynomial", &Network::polynomial)
      .def("evaluate", filling(&Network::evaluate<float>, &Network::evaluate<double>))
      .def("gradient",
           [](const Network& self, Data points, Data gradients, Data values, bool check_finite,
              Placement where) {
             run_typed(points, [&]<class T>(T) {
               self.gradient<T>(points.as<const T>(), gradients.as<T>(), values.as<T>(),
                                {check_finite, where});
             });
           })
      .def("backward",
           [](const Network& self, Data points, Data residuals, std::array<Data, 5> results,
              bool check_finite, Placement where) {
             run_typed(points, [&]<class T>(T) {
               const auto& [values, weights, offsets, frames, point_gradients] = results;
               const Gradients<T> out{values.as<T>(), point_gradients.as<T>(), weights.as<double>(),
                                      offsets.as<double>(), frames.as<double>()};
               self.backward<T>(points.as<const T>(), residuals.as<const T>(), out,
                                {check_finite, where});
             });
           })
      .def("seminorm",
           [](const Network& self) { return run_native([&] { return self.seminorm(); }); })
      .def("merged",
           [](const Network& self, double tolerance) {
             return run_native([&] { return self.merged(tolerance); });
           })
      .def_static(
          "from_relu",
          [](Index dim, const Doubles& hidden_weights, const Doubles& hidden_biases,
             const Doubles& output_weights, const Doubles& output_biases, bool output_axis) {
            return Network::from_relu({dim, to_vector(hidden_weights), to_vector(hidden_biases),
                                       to_vector(output_weights), to_vector(output_biases),
                                       output_axis});
          })
      .def("to_relu",
           [](const Network& self) {
             const ReluNetwork relu = self.to_relu();
             return py::make_tuple(to_array(relu.hidden_weights), to_array(relu.hidden_biases),
                                   to_array(relu.output_weights), to_array(relu.output_biases));
           })
      .def("to_bytes",
           [](const Network& self) {
             return py::bytes(run_native([&] { return self.to_bytes(); }));
           })
      .def_static("from_bytes",
                  [](std::string_view bytes) {
                    return run_native([&] { return Network::from_bytes(bytes); });
                  })
      .def("save",
           [](const Network& self, const Path& path) { run_native([&] { self.save(path); }); })
      .def_static("load",
                  [](const Path& path) { return run_native([&] { return Network::load(path); }); });
}

void translate_file_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  }
}

}  // namespace

void bind_networks(py::module_& module) {
  py::register_local_exception_translator(translate_file_error);
  module.def("require_memory", &require_memory);
  bind_operators(module);
  bind_atoms(module);
  bind_polynomial(module);
  bind_network(module);
}

}  // namespace kplane::bindings
