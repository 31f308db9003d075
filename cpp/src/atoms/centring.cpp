#include "atoms/centring.hpp"

#include <algorithm>

#include "atoms/matrices.hpp"
#include "math/centring.hpp"

namespace kplane {

// There is room for the anchors in every call, since the points decide whether they move.
Centring::Centring(const AtomSet& atoms)
    : storage(2 * atoms.dim + std::ssize(atoms.anchors())),
      origin(storage.data(), atoms.dim),
      centre(storage.data() + atoms.dim, atoms.dim) {
  std::ranges::copy(atoms.shift, origin.begin());
  std::ranges::fill(centre, 0);
}

Centring::Centring(const AtomSet& atoms, const float* points, Index count) : Centring(atoms) {
  const Index dim = atoms.dim;
  length = math::find_centre(points, count, dim, atoms.shift.data(), atoms.inverse_scale.data(),
                             centre.data());
  if (length == 0) return;

  const auto c = as_vector(centre.data(), dim);
  for (Index j = 0; j < dim; ++j) origin[j] += centre[j] * atoms.scale[j];
  double* moved = storage.data() + 2 * dim;
  anchors = {moved, std::ranges::copy(atoms.anchors(), moved).out};
  if (atoms.radial()) {
    as_matrix(moved, atoms.count, dim).rowwise() -= c.transpose();
  } else {
    const Index rows = atoms.count * atoms.rank;
    as_vector(moved, rows).noalias() -= as_matrix(atoms.frames.data(), rows, dim) * c;
  }
}

}  // namespace kplane
