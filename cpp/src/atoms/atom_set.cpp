#include "atoms/atom_set.hpp"

#include <algorithm>

#include "atoms/checks.hpp"
#include "cpu/atoms.hpp"
#include "cpu/parallel.hpp"
#include "frames/validate.hpp"
#include "green/green.hpp"

namespace kplane {

AtomSet::AtomSet(Atoms atoms, std::vector<double> atom_weights, Index output_count,
                 std::vector<double> input_shift, std::vector<double> input_scale)
    : Atoms(std::move(atoms)),
      rank(green.rank()),
      count(count_atoms(frames, offsets, rank, dim)),
      outputs(output_count),
      weights(std::move(atom_weights)),
      shift(per_feature(std::move(input_shift), dim, 0, "shift")),
      scale(feature_scales(std::move(input_scale), dim)) {
  require_size(weights, count, outputs, "weights");
  clean_frames(frames, rank, dim);
  require_finite(offsets, "offsets");
  require_finite(weights, "weights");

  heaviest = cpu::max_magnitude(weights.data(), std::ssize(weights));
  for (double value : scale) inverse_scale.push_back(1 / value);
  rescales = std::ranges::count(shift, 0.0) < dim || std::ranges::count(scale, 1.0) < dim;
  if (!radial()) return;
  centres.resize(count * dim);
  const math::AtomView own = view();
  cpu::parallel_blocks(count, 32768 / (dim * dim), [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      for (Index j = 0; j < dim; ++j) centres[n * dim + j] = own.find_centre(n, j);
    }
  });
}

template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request, Placement where) {
  const Green::Data& green = atoms.green.data();
  // Large weights can make up for a constant that underflows.
  if (atoms.heaviest > 0 && !std::isnormal(T(atoms.heaviest * green.constant)))
    green.constant_as<T>();
  if (where.uses_device()) return cuda::run_atoms(atoms, request, where);
  if (request.smoothed) return cpu::run_stable_kernel(atoms, request);
  cpu::run_atoms(atoms, request);
}

template void run_atoms(const AtomSet&, const AtomRequest<float>&, Placement);
template void run_atoms(const AtomSet&, const AtomRequest<double>&, Placement);

}  // namespace kplane
