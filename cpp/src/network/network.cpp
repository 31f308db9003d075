#include "kplane/network.hpp"

#include "atoms/atom_set.hpp"
#include "atoms/checks.hpp"
#include "green/green.hpp"
#include "network/run.hpp"

namespace kplane {
namespace {

/// A result that is empty is not wanted.
template <class T>
View<T> wanted(const View<T>& result, Indices shape, std::string_view name) {
  return result.empty() ? View<T>() : shaped(result, shape, name);
}

template <class T>
T* or_null(std::span<T> values) {
  return values.empty() ? nullptr : values.data();
}

/// The points, the residuals and the results for each point have been through `shaped`.
template <class T>
void run(const AtomSet& atoms, const Polynomial* polynomial, const View<const T>& points,
         const View<const T>& residuals, const Gradients<T>& out, RunOptions options) {
  const auto work = [&](auto x, auto seeds, auto values, auto slopes, auto weights, auto offsets,
                        auto frames) {
    check_data<T>(x, "X", options);
    check_data<T>(seeds, "residuals", options);
    const AtomRequest<T> request{.points = x.data(),
                                 .point_count = rows_of(points),
                                 .residuals = or_null(seeds),
                                 .outputs = atoms.outputs,
                                 .values = or_null(values),
                                 .point_gradients = or_null(slopes),
                                 .correlations = or_null(weights),
                                 .offset_gradients = or_null(offsets),
                                 .frame_gradients = or_null(frames)};
    run_network(atoms, polynomial, request, options.where);
    request.for_sums(atoms.count, atoms.rank, atoms.dim, [&](auto* sums, Index size) {
      if (sums) atoms.green.data().check_result<T>(std::span(sums, size), options);
    });
  };
  on_dense(options, work, points, residuals, out.values, out.points,
           wanted(out.weights, {atoms.count, atoms.outputs}, "the weights' gradients"),
           wanted(out.offsets, {atoms.count, atoms.rank}, "the offsets' gradients"),
           wanted(out.frames, {atoms.count, atoms.rank, atoms.dim}, "the frames' gradients"));
}

}  // namespace

template <class T>
void run_network(const AtomSet& atoms, const Polynomial* polynomial, const AtomRequest<T>& request,
                 Placement where) {
  run_atoms(atoms, request, where);
  if (!polynomial) return;
  polynomial->run<T>({.points = request.points,
                      .point_count = request.point_count,
                      .residuals = request.residuals,
                      .adds = true,
                      .values = request.values,
                      .gradients = request.point_gradients},
                     where);
}

template void run_network(const AtomSet&, const Polynomial*, const AtomRequest<float>&, Placement);
template void run_network(const AtomSet&, const Polynomial*, const AtomRequest<double>&, Placement);

Network::Network(NetworkParts parts) : output_axis_(parts.output_axis || parts.outputs > 1) {
  require(parts.outputs >= 1, "weights must have a shape with at least one column, got ",
          parts.outputs);
  atoms_ = std::make_shared<const AtomSet>(std::move(parts.atoms), std::move(parts.weights),
                                           parts.outputs, std::move(parts.shift),
                                           std::move(parts.scale));
  if (!parts.polynomial) return;
  polynomial_ = std::make_shared<const Polynomial>(std::move(*parts.polynomial));
  require(polynomial_->dim() == dim() && polynomial_->outputs() == outputs(),
          "polynomial must have the network's shape, with d = ", dim(), " and ", outputs(),
          " outputs, got d = ", polynomial_->dim(), " and ", polynomial_->outputs());
}

const Green& Network::green() const { return atoms_->green; }
Index Network::size() const { return atoms_->count; }
Index Network::rank() const { return atoms_->rank; }
Index Network::dim() const { return atoms_->dim; }
Index Network::outputs() const { return atoms_->outputs; }
std::span<const double> Network::frames() const { return atoms_->frames; }
std::span<const double> Network::offsets() const { return atoms_->offsets; }
std::span<const double> Network::weights() const { return atoms_->weights; }
std::span<const double> Network::shift() const { return atoms_->shift; }
std::span<const double> Network::scale() const { return atoms_->scale; }

template <class T>
void Network::evaluate(Input<T> points, View<T> values, RunOptions options) const {
  points = as_points(points, dim());
  run<T>(*atoms_, polynomial(), points, {},
         {.values = shaped(values, {rows_of(points), outputs()}, "out")}, options);
}

template <class T>
void Network::gradient(Input<T> points, View<T> gradients, View<T> values,
                       RunOptions options) const {
  points = as_points(points, dim());
  run<T>(*atoms_, polynomial(), points, {},
         {.values = wanted(values, {rows_of(points), outputs()}, "the values"),
          .points = shaped(gradients, {rows_of(points), outputs(), dim()}, "out")},
         options);
}

template <class T>
void Network::backward(Input<T> points, Input<T> residuals, const Gradients<T>& out,
                       RunOptions options) const {
  points = as_points(points, dim());
  const Index count = rows_of(points);
  require(out.offsets.empty() == out.frames.empty(),
          "the gradients of offsets and frames must be asked for together");
  run<T>(*atoms_, polynomial(), points, shaped(residuals, {count, outputs()}, "residuals"),
         {wanted(out.values, {count, outputs()}, "the values"),
          wanted(out.points, {count, dim()}, "the points' gradients"), out.weights, out.offsets,
          out.frames},
         options);
}

template void Network::evaluate(Input<float>, View<float>, RunOptions) const;
template void Network::evaluate(Input<double>, View<double>, RunOptions) const;
template void Network::gradient(Input<float>, View<float>, View<float>, RunOptions) const;
template void Network::gradient(Input<double>, View<double>, View<double>, RunOptions) const;
template void Network::backward(Input<float>, Input<float>, const Gradients<float>&,
                                RunOptions) const;
template void Network::backward(Input<double>, Input<double>, const Gradients<double>&,
                                RunOptions) const;

}  // namespace kplane
