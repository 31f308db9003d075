// Atoms, networks and their projections.
#include <algorithm>

#include "c_api/boundary.hpp"
#include "kplane/frames.hpp"
#include "kplane/polynomial_projector.hpp"
#include "views/dense.hpp"

using namespace kplane;
using namespace kplane::c_api;

struct kplane_atoms {
  AtomPlan value;
};

struct kplane_network {
  Network value;
};

struct kplane_projector {
  PolynomialProjector value;
};

namespace {

Atoms to_atoms(const kplane_atoms_spec& spec) {
  const auto [dim, rank, count, frames, offsets, order, kind, normalized] = spec;
  frame_values(count, rank, dim);
  require(kind == KPLANE_FRACTIONAL_LAPLACIAN || kind == KPLANE_BESSEL_POTENTIAL,
          "operator_kind must be KPLANE_FRACTIONAL_LAPLACIAN or KPLANE_BESSEL_POTENTIAL, got ",
          kind);
  const Operator op = kind == KPLANE_BESSEL_POTENTIAL ? Operator::bessel_potential(order)
                                                      : Operator::fractional_laplacian(order);
  return {Green(op, rank, normalized != 0), dim, copy_of(frames, {count, rank, dim}, "frames"),
          copy_of(offsets, {count, rank}, "offsets")};
}

/// Writes the coefficients of project(the projector).
template <class Project>
kplane_status write_projection(const kplane_projector* projector, const kplane_array& coefficients,
                               const kplane_options* options, const Project& project) {
  return run(options, [&](RunOptions how) {
    require_host(how);
    const Polynomial part = project(given(projector, "the handle").value);
    const auto copy = [&](auto dense) { std::ranges::copy(part.coefficients(), dense.begin()); };
    on_dense({}, copy,
             shaped(view_of<double>(coefficients, "coefficients"),
                    {part.monomials(), part.outputs()}, "coefficients"));
  });
}

}  // namespace

kplane_status kplane_atoms_create(const kplane_atoms_spec* spec, const kplane_options* options,
                                  kplane_atoms** atoms) {
  return create(atoms, options, [&] { return AtomPlan(to_atoms(given(spec, "spec"))); });
}

void kplane_atoms_destroy(kplane_atoms* atoms) { delete atoms; }

kplane_status kplane_atom_matrix(const kplane_atoms* atoms, kplane_array points,
                                 kplane_array matrix, const kplane_options* options) {
  return run_typed(atoms, points, options, [&]<class T>(const AtomPlan& plan, T, RunOptions how) {
    const auto x = view_of<const T>(points, "points");
    plan.matrix(x, view_of<T>(matrix, "matrix"), how);
  });
}

kplane_status kplane_correlate(const kplane_atoms* atoms, kplane_array points,
                               kplane_array residuals, int64_t outputs, kplane_array sums,
                               const kplane_options* options) {
  return run_typed(atoms, points, options, [&]<class T>(const AtomPlan& plan, T, RunOptions how) {
    const auto x = view_of<const T>(points, "points");
    plan.correlate(x, view_of<const T>(residuals, "residuals"), outputs, view_of<T>(sums, "sums"),
                   how);
  });
}

kplane_status kplane_network_create(const kplane_atoms* atoms, const double* weights,
                                    int64_t outputs, const kplane_options* options,
                                    kplane_network** network) {
  return create(network, options, [&] {
    const Atoms& own = given(atoms, "atoms").value.atoms();
    const Index count = std::ssize(own.offsets) / own.green.rank();
    return Network({own, copy_of(weights, {count, outputs}, "weights"), outputs});
  });
}

kplane_status kplane_network_load(const char* path, kplane_network** network) {
  return create(network, nullptr, [&] { return Network::load(&given(path, "path")); });
}

kplane_status kplane_network_from_bytes(const void* bytes, size_t size, kplane_network** network) {
  return create(network, nullptr, [&] {
    const auto all = span_of(static_cast<const char*>(bytes), {Index(size)}, "bytes");
    return Network::from_bytes({all.data(), all.size()});
  });
}

kplane_status kplane_network_save(const kplane_network* network, const char* path) {
  return guarded([&] { given(network, "the handle").value.save(&given(path, "path")); });
}

void kplane_network_destroy(kplane_network* network) { delete network; }

kplane_status kplane_network_describe(const kplane_network* network, kplane_network_info* info) {
  return guarded([&] {
    const Network& f = given(network, "the handle").value;
    given(info, "info") = {f.dim(),           f.rank(),           f.size(),          f.outputs(),
                           f.frames().data(), f.offsets().data(), f.weights().data()};
  });
}

kplane_status kplane_network_evaluate(const kplane_network* network, kplane_array points,
                                      kplane_array values, const kplane_options* options) {
  return run_typed(network, points, options, [&]<class T>(const Network& f, T, RunOptions how) {
    const auto x = view_of<const T>(points, "points");
    f.evaluate(x, view_of<T>(values, "values"), how);
  });
}

kplane_status kplane_network_gradient(const kplane_network* network, kplane_array points,
                                      kplane_array gradients, kplane_array values,
                                      const kplane_options* options) {
  return run_typed(network, points, options, [&]<class T>(const Network& f, T, RunOptions how) {
    const auto x = view_of<const T>(points, "points");
    f.gradient(x, view_of<T>(gradients, "gradients"), view_of<T>(values, "values", true), how);
  });
}

kplane_status kplane_network_backward(const kplane_network* network, kplane_array points,
                                      kplane_array residuals, const kplane_gradients* gradients,
                                      const kplane_options* options) {
  return run_typed(network, points, options, [&]<class T>(const Network& f, T, RunOptions how) {
    const auto x = view_of<const T>(points, "points");
    const kplane_gradients& out = given(gradients, "gradients");
    f.backward<T>(x, view_of<const T>(residuals, "residuals"),
                  {view_of<T>(out.values, "the values", true),
                   view_of<T>(out.points, "the points' gradients", true),
                   view_of<double>(out.weights, "the weights' gradients", true),
                   view_of<double>(out.offsets, "the offsets' gradients", true),
                   view_of<double>(out.frames, "the frames' gradients", true)},
                  how);
  });
}

kplane_status kplane_projector_create(int64_t dim, int64_t degree, kplane_projector** projector) {
  return create(projector, nullptr, [&] { return PolynomialProjector(dim, degree); });
}

void kplane_projector_destroy(kplane_projector* projector) { delete projector; }

kplane_status kplane_projector_monomials(const kplane_projector* projector, int64_t* count) {
  return guarded([&] {
    given(count, "count") = std::ssize(given(projector, "the handle").value.factorials());
  });
}

kplane_status kplane_project_network(const kplane_projector* projector,
                                     const kplane_network* network, kplane_array coefficients,
                                     const kplane_options* options) {
  return write_projection(projector, coefficients, options, [&](const PolynomialProjector& onto) {
    return onto.project(given(network, "network").value);
  });
}

kplane_status kplane_project_samples(const kplane_projector* projector, kplane_array samples,
                                     const double* spacing, kplane_array coefficients,
                                     const kplane_options* options) {
  return write_projection(projector, coefficients, options, [&](const PolynomialProjector& onto) {
    const auto values = view_of<const double>(samples, "samples");
    return onto.project(GridSamples{values, copy_of(samples.shape, {samples.axes}, "samples"),
                                    copy_of(spacing, {onto.dim()}, "spacing")});
  });
}
