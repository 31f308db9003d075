// Schedules a pass of atoms: its working memory, and the slabs in which the points go through.
#include "atom_pass.hpp"
#include "atoms/atom_set.hpp"
#include "device/backend.hpp"
#include "frames.hpp"
#include "limits.hpp"
#include "profile.hpp"
#include "stable_kernel.hpp"
#include "staging.hpp"

namespace kplane::cuda {
namespace {

/// `put` copies an array to the device.
template <class Put>
Parameters parameters_of(const AtomSet& set, const Put& put) {
  return {{set.count, set.rank, set.dim, put(set.frames), put(set.offsets), put(set.centres)},
          put(set.weights),
          set.rescales ? put(set.shift) : nullptr,
          set.rescales ? put(set.inverse_scale) : nullptr};
}

struct UploadedNetwork {
  Tables tables;
  Parameters parameters;

  UploadedNetwork(const Call& call, const AtomSet& set)
      : parameters(parameters_of(
            set, [&](std::span<const double> values) { return tables.add(call, values); })) {}
};

/// A network keeps its copy. Atoms that serve a call or two use the working memory.
Parameters upload(Call& call, const AtomSet& set) {
  if (set.lasting)
    return set.on_devices.get<UploadedNetwork>(call.device(), 0, call, set).parameters;
  return parameters_of(set, [&](std::span<const double> values) {
    return values.empty() ? nullptr : call.upload(values);
  });
}

template <class T>
class Schedule {
 public:
  Schedule(Call& call, const Green& green, const Parameters& parameters,
           const AtomRequest<T>& request)
      : call_(call),
        request_(request),
        pass_{parameters,
              profile_on<T>(call, green),
              request.matrix ? green.data().constant_as<T>() : green.data().constant,
              request.outputs,
              request.gradients(),
              call.take<double>(parameters.atoms.dim + 1)} {}

  void run() {
    const AtomRequest<T>& request = request_;
    if (pass_.parameters.atoms.count == 0 || request.point_count == 0) return write_empty_sums();
    prepare_atoms();
    const Index slab = prepare_points(), dim = pass_.dim();
    for (Index first = 0; first < request.point_count; first += slab) {
      const auto from_first = [&](auto* rows, Index width) {
        return rows ? rows + first * width : nullptr;
      };
      pass_.points.count = std::min(slab, request.point_count - first);
      pass_.points.pitch = round_up(pass_.points.count, kTilePoints<T>);
      pass_.matrix = from_first(request.matrix, pass_.atoms.count);
      call_.zero(pass_.value_sums, pass_.outputs * pass_.points.pitch);
      call_.zero(pass_.gradient_sums, gradient_width() * pass_.points.pitch);
      pack_points(call_, pass_, from_first(request.points, dim),
                  from_first(request.residuals, pass_.outputs));
      run_tiles(call_, pass_);
      unpack_points(call_, pass_, from_first(request.values, pass_.outputs),
                    from_first(request.point_gradients, pass_.gradients * dim));
    }
    unpack_atoms<T>(call_, pass_,
                    {request.correlations, request.rounded_correlations, request.offset_gradients,
                     request.frame_gradients});
  }

 private:
  Index gradient_width() const { return pass_.gradients * (pass_.dim() + 1); }

  template <class Value = T>
  Value* take_if(bool wanted, Index count) {
    return wanted ? call_.take<Value>(count) : nullptr;
  }

  void prepare_atoms() {
    const math::AtomView& atoms = pass_.parameters.atoms;
    const Index pitch = round_up(atoms.count, kTileAtoms), rows = atoms.rows() * pitch;
    pass_.atoms = {atoms.count,
                   pitch,
                   call_.take<T>(rows * atoms.dim),
                   take_if(request_.point_gradients, rows * pass_.width()),
                   take_if(pass_.parameters.weights, pitch * pass_.factor_width()),
                   call_.take<T>(rows)};
    pass_.correlation_sums = take_if<double>(request_.correlations || request_.rounded_correlations,
                                             pass_.outputs * pitch);
    pass_.moments = take_if<double>(request_.frame_gradients, rows * (atoms.dim + 1));
    call_.zero(pass_.correlation_sums, pass_.outputs * pitch);
    call_.zero(pass_.moments, rows * (atoms.dim + 1));
    pack_atoms(call_, pass_, request_.points, request_.point_count);
  }

  /// Returns the points in a slab.
  Index prepare_points() {
    const Index values = 2 * (pass_.width() + pass_.factor_width()) +
                         (request_.point_gradients ? gradient_width() : 0);
    const Index slab = round_up(
        std::min(request_.point_count, ceil_div(limits.slab_bytes, values * Index{sizeof(T)})),
        kTilePoints<T>);
    pass_.points = {.columns = call_.take<T>(slab * pass_.dim()),
                    .rows = take_if(pass_.moments, slab * pass_.width()),
                    .factors = take_if(request_.residuals, slab * pass_.factor_width()),
                    .extras = call_.take<T>(slab)};
    pass_.value_sums = take_if(request_.values, slab * pass_.outputs);
    pass_.gradient_sums = take_if(request_.point_gradients, slab * gradient_width());
    return slab;
  }

  void write_empty_sums() const {
    const math::AtomView& atoms = pass_.parameters.atoms;
    request_.for_sums(atoms.count, atoms.rank, atoms.dim,
                      [&](auto* sums, Index size) { call_.zero(sums, size); });
  }

  Call& call_;
  const AtomRequest<T>& request_;
  AtomPass<T> pass_;
};

template <class T>
void run(Call& call, const Green& green, const Parameters& parameters,
         const AtomRequest<T>& request) {
  if (request.smoothed) return run_stable_kernel(call, parameters.atoms, request);
  Schedule<T>(call, green, parameters, request).run();
}

}  // namespace

template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request, Placement where) {
  AtomRequest<T> piece = request;
  const Index count = atoms.count, dim = atoms.dim, outputs = request.outputs;
  const auto operands = [&] {
    return std::vector{Operand::rows(piece.points, dim),
                       Operand::rows(piece.residuals, outputs),
                       Operand::rows(piece.matrix, count),
                       Operand::rows(piece.values, outputs),
                       Operand::rows(piece.point_gradients, request.gradients() * dim),
                       Operand::sum(piece.correlations, count * outputs),
                       Operand::sum(piece.offset_gradients, count * atoms.rank),
                       Operand::sum(piece.frame_gradients, count * atoms.rank * dim)};
  };
  run_rows(where, request.point_count, operands, [&](Call& call, Index rows) {
    piece.point_count = rows;
    run(call, atoms.green, upload(call, atoms), piece);
  });
}

template <class T>
void run_atoms(const DeviceAtoms& atoms, const AtomRequest<T>& request, Placement where) {
  Call call(where);
  const Index rank = atoms.green.rank(), count = std::ssize(atoms.offsets) / rank, dim = atoms.dim;
  math::AtomView view{
      count,
      rank,
      dim,
      cleaned_frames(call, atoms.frames.data(), count, rank, dim, request.check_finite),
      atoms.offsets.data(),
      nullptr};
  if (view.radial()) {
    auto* centres = call.take<double>(count * dim);
    find_centres(call, view, centres);
    view.centres = centres;
  }
  run(call, atoms.green, {view}, request);
}

template void run_atoms(const AtomSet&, const AtomRequest<float>&, Placement);
template void run_atoms(const AtomSet&, const AtomRequest<double>&, Placement);
template void run_atoms(const DeviceAtoms&, const AtomRequest<float>&, Placement);
template void run_atoms(const DeviceAtoms&, const AtomRequest<double>&, Placement);

}  // namespace kplane::cuda
