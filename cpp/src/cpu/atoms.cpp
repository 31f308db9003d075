#include "cpu/atoms.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "atoms/centring.hpp"
#include "cpu/atom_kernel.hpp"
#include "cpu/parallel.hpp"
#include "green/green.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

template <class T>
Index lanes() {
  return dispatch([](auto isa) { return register_bytes<isa>(); }) / Index{sizeof(T)};
}

/// Whole groups, for the packing of atoms that have `size` values each.
template <class T>
Index atoms_per_task(Index size) {
  return round_up(1 + 32768 / (size + 1), lanes<T>());
}

// The array is a Packed, to be kept, or a Scratch for this call.
template <class T, template <class> class Array = Packed>
Array<T> interleaved(std::span<const double> source, Index count, double factor = 1,
                     Padding padding = Padding::last_atom) {
  const Index width = std::ssize(source) / count;
  Array<T> packed(round_up(count, lanes<T>()) * width);
  parallel_blocks(count, atoms_per_task<T>(width), [&](Index begin, Index end) {
    interleave(source.subspan(begin * width, (end - begin) * width), end - begin, lanes<T>(),
               factor, padding, packed.data() + begin * width);
  });
  return packed;
}

template <class T, template <class> class Array = Packed>
Array<T> padded_rows(std::span<const double> source, Index count, Index rows, double factor = 1) {
  const Index width = std::ssize(source) / (count * rows);
  Array<T> packed(round_up(count, lanes<T>()) * rows * round_up(width, lanes<T>()));
  const Index size = rows * width, stride = rows * round_up(width, lanes<T>());
  parallel_blocks(count, atoms_per_task<T>(size), [&](Index begin, Index end) {
    pad_rows(source.subspan(begin * size, (end - begin) * size), end - begin, rows, lanes<T>(),
             factor, packed.data() + begin * stride);
  });
  return packed;
}

template <class T>
AtomPack<T> pack_atoms(const AtomSet& atoms) {
  const Green::Data& green = atoms.green.data();
  AtomPack<T> pack;
  if (!atoms.radial()) pack.frames = interleaved<T>(atoms.frames, atoms.count);
  pack.anchors = interleaved<T>(atoms.anchors(), atoms.count);
  pack.weights = interleaved<T>(atoms.weights, atoms.count, green.constant, Padding::zeros);
  if (is_wide(atoms.outputs)) {
    pack.weight_rows = padded_rows<T>(atoms.weights, atoms.count, 1, green.constant);
  }
  return pack;
}

/// The gradient of radial atoms is u Σ g − Σ g c, so one sum over the rows (c, 1) gives it.
template <class T>
Scratch<T> pack_centres(std::span<const double> centres, Index count, Index dim) {
  const Scratch<double> scratch(count * (dim + 1));
  const std::span rows(scratch.data(), count * (dim + 1));
  for (Index n = 0; n < count; ++n) *std::copy_n(&centres[n * dim], dim, &rows[n * (dim + 1)]) = 1;
  return is_wide(dim + 1) ? padded_rows<T, Scratch>(rows, count, 1)
                          : interleaved<T, Scratch>(rows, count);
}

/// Tasks are slabs of points by chunks of groups. Each slab has its own copy of the sums over
/// points, and each chunk of the sums over atoms. The cut depends on sizes alone, so results do not
/// depend on the thread count.
struct Schedule {
  /// `cost` counts the instructions of a point against a group. The sizes are those of one copy.
  Schedule(Index points, Index groups, Index cost, Index point_sums, Index atom_sums) {
    constexpr double kTaskCost = 4e4, kStretchCost = 2e7;
    constexpr Index kCopyBudget = 1048576;
    const double total = double(points) * double(groups) * double(cost);
    const auto tasks = Index(std::clamp(total / kTaskCost, 1.0, 256.0));
    const auto copies = [](Index size) { return std::clamp<Index>(kCopyBudget / size, 4, 32); };

    Index most_slabs = tasks;
    if (atom_sums > 0) most_slabs = std::min({tasks, copies(atom_sums), ceil_div(points, 512)});
    slab = round_up(ceil_div(points, most_slabs), kTilePoints);
    slabs = ceil_div(points, slab);

    Index most_chunks = ceil_div(std::min<Index>(tasks, 32), slabs);
    if (point_sums > 0) most_chunks = std::min(most_chunks, copies(point_sums));
    chunk = round_up(ceil_div(groups, most_chunks), kTileGroups);
    chunks = ceil_div(groups, chunk);
    stretch = round_up(Index(kStretchCost / double(chunk * cost)) + 1, kTilePoints);
  }

  Index slab, slabs;
  Index chunk, chunks;
  Index stretch;  // points between two looks for an interruption
};

/// A result with a copy for each chunk. The first copy is the result itself.
template <class T>
class PointSums {
 public:
  PointSums(T* result, Index size, Index copies)
      : result_(result), size_(size), others_(result ? copies - 1 : 0), storage_(others_ * size) {}

  T* copy(Index k) const { return k > 0 && result_ ? storage_.data() + (k - 1) * size_ : result_; }

  void add_up() const {
    if (others_ == 0) return;
    parallel_blocks(size_, 16384, [&](Index begin, Index end) {
      for (Index k = 1; k <= others_; ++k) {
        const T* part = copy(k);
        for (Index i = begin; i < end; ++i) result_[i] += part[i];
      }
    });
  }

 private:
  T* result_;
  Index size_;
  Index others_;
  Scratch<T> storage_;
};

/// Interleaved sums of `width` values for each atom, with a copy for each slab.
template <class T>
class AtomSums {
 public:
  AtomSums(Index width, Index groups, Index copies)
      : group_size_(width * lanes<T>()),
        size_(groups * group_size_),
        copies_(copies),
        storage_(copies * size_) {}

  /// Zeroes some groups of a copy, and returns the whole copy.
  T* start(Index k, Index first_group, Index end_group) const {
    if (size_ == 0) return nullptr;
    T* copy = storage_.data() + k * size_;
    std::fill(copy + first_group * group_size_, copy + end_group * group_size_, T(0));
    return copy;
  }

  /// Adds up the copies of a group in float64, and calls take(n, the values of atom n).
  template <class Take>
  void add_up(Index count, const Take& take) const {
    if (size_ == 0) return;
    const Index lane_count = lanes<T>(), width = group_size_ / lane_count;
    const Index block = 65536 / (group_size_ * (copies_ + 16));
    parallel_blocks(ceil_div(count, lane_count), block, [&](Index begin, Index end) {
      const Scratch<double> scratch(group_size_ + width);
      double *sums = scratch.data(), *row = sums + group_size_;
      for (Index group = begin; group < end; ++group) {
        std::fill_n(sums, group_size_, 0);
        for (Index k = 0; k < copies_; ++k) {
          const T* part = storage_.data() + k * size_ + group * group_size_;
          for (Index i = 0; i < group_size_; ++i) sums[i] += part[i];
        }
        for (Index lane = 0; lane < std::min(lane_count, count - group * lane_count); ++lane) {
          for (Index j = 0; j < width; ++j) row[j] = sums[j * lane_count + lane];
          take(group * lane_count + lane, row);
        }
      }
    });
  }

 private:
  Index group_size_;
  Index size_;
  Index copies_;
  Scratch<T> storage_;
};

template <class T>
void run_pass(const AtomSet& atoms, const AtomRequest<T>& request, const AtomPass<T>& pass,
              const Centring& centring) {
  const Index points = request.point_count, groups = ceil_div(atoms.count, lanes<T>());
  const Index outputs = request.outputs, frame_size = pass.rows * atoms.dim;
  const Index value_count = request.values ? points * outputs : 0;
  const Index gradient_count =
      request.point_gradients ? points * request.gradients() * atoms.dim : 0;
  const Index correlation_width = request.correlations ? outputs : 0;
  const Index moment_width = request.frame_gradients ? frame_size + pass.rows : 0;
  const Index cost = frame_size + (pass.profile->is_radius() ? 4 : 24) + outputs + moment_width +
                     gradient_count / points * pass.rows;
  const Schedule schedule(points, groups, cost, value_count + gradient_count,
                          groups * lanes<T>() * (correlation_width + moment_width));

  const PointSums<T> values(request.values, value_count, schedule.chunks);
  const PointSums<T> gradients(request.point_gradients, gradient_count, schedule.chunks);
  const AtomSums<T> correlations(correlation_width, groups, schedule.slabs);
  const AtomSums<T> moments(moment_width, groups, schedule.slabs);
  parallel_for(schedule.slabs * schedule.chunks, [&](Index task) {
    const Index slab = task / schedule.chunks, chunk = task % schedule.chunks;
    const Index first = chunk * schedule.chunk, last = std::min(groups, first + schedule.chunk);
    AtomBlock<T> block{.first_point = 0,
                       .end_point = slab * schedule.slab,
                       .first_group = first,
                       .end_group = last,
                       .matrix = request.matrix,
                       .values = values.copy(chunk),
                       .point_gradients = gradients.copy(chunk),
                       .correlations = correlations.start(slab, first, last),
                       .moments = moments.start(slab, first, last)};
    for (const Index end = std::min(points, (slab + 1) * schedule.slab); block.end_point < end;) {
      block.first_point = block.end_point;
      block.end_point = std::min(end, block.first_point + schedule.stretch);
      const bool finite = dispatch([&](auto isa) { return atom_kernel<isa>(pass, block); });
      if (!finite && request.check_finite) atoms.green.data().fail_overflow(kPrecisionName<T>);
      look_for_interruption();
    }
  });

  values.add_up();
  gradients.add_up();
  correlations.add_up(atoms.count, [&](Index n, const double* sums) {
    const double constant = atoms.green.data().constant;
    for (Index k = 0; k < outputs; ++k) request.correlations[n * outputs + k] = constant * sums[k];
  });
  moments.add_up(atoms.count, [&](Index n, const double* sums) {
    math::gradients_from_moments(atoms.view(), n, centring.centre.data(), sums, 1,
                                 request.offset_gradients, request.frame_gradients);
  });
}

/// One or two points have no spread to judge their distance by, so they would always be centred.
/// That costs more than summing in float64. Returns whether it has done so.
bool sum_in_float64(const AtomSet& atoms, const AtomRequest<float>& request) {
  const Index count = request.point_count;
  const bool values_alone = request.values && !request.point_gradients && !request.residuals;
  // A constant that float32 cannot hold is refused for any number of points.
  if (count > 2 || !values_alone || !std::isnormal(float(atoms.green.data().constant)))
    return false;
  const Scratch<double> wide(count * (atoms.dim + request.outputs));
  double* values = std::copy_n(request.points, count * atoms.dim, wide.data());
  run_atoms<double>(
      atoms,
      {.points = wide.data(), .point_count = count, .outputs = request.outputs, .values = values});
  std::copy_n(values, count * request.outputs, request.values);
  return true;
}

}  // namespace

template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request) {
  if (atoms.count == 0 || request.point_count == 0) {
    return request.for_sums(atoms.count, atoms.rank, atoms.dim,
                            [](auto* sums, Index size) { std::fill_n(sums, sums ? size : 0, 0); });
  }
  if constexpr (std::is_same_v<T, float>) {
    if (sum_in_float64(atoms, request)) return;
  }
  const Green::Data& green = atoms.green.data();
  const AtomPack<T>& pack =
      std::get<Lazy<AtomPack<T>>>(atoms.cpu_packs).get([&] { return pack_atoms<T>(atoms); });
  const Centring centring(atoms, request.points, request.point_count);
  // Like the centring's own room, this is taken whether or not the anchors move.
  const Scratch<T> moved_anchors(round_up(atoms.count, lanes<T>()) * atoms.rank);
  if (centring.moved())
    interleave(centring.anchors, atoms.count, lanes<T>(), 1, Padding::last_atom,
               moved_anchors.data());

  Scratch<T> centres;
  AtomFactor<T> gradient_factor{pack.frames.data(), atoms.dim};
  if (request.point_gradients && atoms.radial()) {
    centres = pack_centres<T>(centring.moved() ? centring.anchors : atoms.anchors(), atoms.count,
                              atoms.dim);
    gradient_factor = {centres.data(), atoms.dim + 1};
  } else if (request.point_gradients && is_wide(atoms.dim)) {
    const auto pack_rows = [&] { return padded_rows<T>(atoms.frames, atoms.count, atoms.rank); };
    gradient_factor.data = pack.frame_rows->get(pack_rows).data();
  }

  const Packed<T>& value_factor = is_wide(atoms.outputs) ? pack.weight_rows : pack.weights;
  const AtomPass<T> pass{
      .profile = &green.profile<T>(),
      .count = atoms.count,
      .dim = atoms.dim,
      .rows = atoms.rows(),
      .outputs = request.outputs,
      .radial = atoms.radial(),
      .frames = pack.frames.data(),
      .anchors = centring.moved() ? moved_anchors.data() : pack.anchors.data(),
      .weights = pack.weights.data(),
      .value_factor = {value_factor.data(), atoms.outputs},
      .gradient_factor = gradient_factor,
      .points = request.points,
      .residuals = request.residuals,
      .origin = centring.moved() || atoms.rescales ? centring.origin.data() : nullptr,
      .inverse_scale = atoms.inverse_scale.data(),
      .kink_floor = math::kink_floor<T>(centring.length, atoms.dim),
      .matrix_scale = request.matrix ? green.constant_as<T>() : 0};
  run_pass(atoms, request, pass, centring);
}

template void run_atoms(const AtomSet&, const AtomRequest<float>&);
template void run_atoms(const AtomSet&, const AtomRequest<double>&);

}  // namespace kplane::cpu
