// The solver's cost and its two inner loops.
#include "data.hpp"
#include "training/ascend.hpp"
#include "training/slide.hpp"

namespace kplane::bindings {
namespace {

using namespace training;
using Doubles = Array<double>;

/// Leading axes count as rows.
MatrixView matrix_of(const Doubles& array) {
  Index rows = 1;
  for (py::ssize_t axis = 0; axis + 1 < array.ndim(); ++axis) rows *= array.shape(axis);
  return {array.data(), rows, array.shape(array.ndim() - 1)};
}

Doubles array_of(const RowMatrix& matrix) {
  return Doubles({matrix.rows(), matrix.cols()}, matrix.data());
}

Doubles empty_like(const Doubles& array) { return Doubles({array.shape(0), array.shape(1)}); }

/// A Cost as Python holds it: the loss, the targets, the shares, the basis and the stiffness.
using CostParts = std::tuple<Loss, Doubles, Doubles, Doubles, Doubles>;
using MoveParts = std::tuple<Doubles, bool>;

Cost cost_of(const CostParts& parts) {
  return std::apply([](Loss loss, auto&... arrays) { return Cost{loss, matrix_of(arrays)...}; },
                    parts);
}

Moves moves_of(const MoveParts& parts) { return {matrix_of(get<0>(parts)), get<1>(parts)}; }

/// Python moves the arrays to and from points on a GPU.
class CalledPasses final : public Passes {
 public:
  explicit CalledPasses(py::handle passes) : passes_(passes) {}

  void evaluate(const FreeAtoms& atoms, std::span<double> values) override {
    const py::gil_scoped_acquire acquire;
    take(passes_.attr("evaluate")(&atoms), values);
  }

  void differentiate(const FreeAtoms& atoms, std::span<const double> slopes,
                     std::span<double> sums) override {
    const py::gil_scoped_acquire acquire;
    take(passes_.attr("differentiate")(&atoms, to_array(slopes)), sums);
  }

 private:
  static void take(const py::object& result, std::span<double> target) {
    std::ranges::copy(as_span(result.cast<Doubles>()), target.begin());
  }

  py::handle passes_;
};

/// For an instance of Python's Points.
std::unique_ptr<Passes> passes_over(const py::object& points) {
  const py::object array = points.attr("array");
  if (!py::isinstance<py::array>(array)) return std::make_unique<CalledPasses>(points);
  const auto data = array.cast<Data>();
  if (data.itemsize == sizeof(float))
    return std::make_unique<HostPasses<float>>(data.as<const float>());
  return std::make_unique<HostPasses<double>>(data.as<const double>());
}

}  // namespace

void bind_solver(py::module_& module) {
  py::class_<Loss>(module, "Loss")
      .def(py::init([](int kind, double delta) { return Loss{Loss::Kind(kind), delta}; }))
      .def("__call__", [](const Loss& self, const Doubles& values, const Doubles& targets) {
        Doubles losses(values.shape(0)), slopes = empty_like(values);
        self(values.shape(0), values.shape(1), values.data(), targets.data(), losses.mutable_data(),
             slopes.mutable_data());
        return std::pair(losses, slopes);
      });
  module.def("differentiate_cost",
             [](const CostParts& parts, const Doubles& values, const Doubles& coefficients) {
               const Cost cost = cost_of(parts);
               Doubles slopes = empty_like(values);
               RowMatrix by_coefficients;
               const double total = cost.differentiate(values.data(), matrix_of(coefficients),
                                                       slopes.mutable_data(), by_coefficients);
               return std::tuple(total, slopes, array_of(by_coefficients));
             });
  module.def("slide",
             [](const Green& green, const py::object& points, const CostParts& cost,
                const MoveParts& moves, const std::array<Doubles, 7>& start, double lam,
                Index evaluations, double least_gain) -> py::object {
               const auto passes = passes_over(points);
               const auto from = std::apply(
                   [](auto&... arrays) { return SlideStart{matrix_of(arrays)...}; }, start);
               const auto end = run_native([&] {
                 return slide(green, *passes, cost_of(cost), moves_of(moves), from, lam,
                              evaluations, least_gain);
               });
               if (!end) return py::none();
               return py::make_tuple(array_of(end->planes), array_of(end->weights),
                                     array_of(end->coefficients));
             });
  module.def("ascend", [](const Green& green, const py::object& points, const Doubles& slopes,
                          const MoveParts& moves, const Doubles& planes, const Doubles& found,
                          double radius, Index steps) {
    const auto passes = passes_over(points);
    return array_of(run_native([&] {
      return ascend(green, *passes, as_span(slopes), moves_of(moves), matrix_of(planes),
                    matrix_of(found), radius, steps);
    }));
  });
}

}  // namespace kplane::bindings
