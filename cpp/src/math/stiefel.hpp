// Gradients on the Stiefel manifold. Matrices are row-major, with `rank` rows of `dim` entries.
#pragma once

#include "math/portable.hpp"

namespace kplane::math {

/// D −= sym(D Aᵀ) A, which leaves D tangent to the manifold at A. The rows of A are orthonormal, so
/// each entry of sym(D Aᵀ) can be removed without changing the others.
KPLANE_FORMULA void remove_normal_part(const double* frame, Index rank, Index dim,
                                       double* direction) {
  for (Index i = 0; i < rank; ++i) {
    for (Index k = 0; k <= i; ++k) {
      const double *a = frame + i * dim, *b = frame + k * dim;
      double *d = direction + i * dim, *e = direction + k * dim;
      // Four partial sums, which a compiler may keep in one register.
      double sums[4] = {};
      Index done = 0;
      for (; done + 4 <= dim; done += 4) {
        for (int s = 0; s < 4; ++s)
          sums[s] += d[done + s] * b[done + s] + e[done + s] * a[done + s];
      }
      double overlap = (sums[0] + sums[2]) + (sums[1] + sums[3]);
      for (Index j = done; j < dim; ++j) overlap += d[j] * b[j] + e[j] * a[j];
      overlap /= 2;
      for (Index j = 0; j < dim; ++j) d[j] -= overlap * b[j];
      for (Index j = 0; j < dim && k < i; ++j) e[j] -= overlap * a[j];
    }
  }
}

/// Frames, each with a direction.
struct Tangents {
  Index count;
  Index rank;
  Index dim;
  const double* frames;
  const double* directions;
  double* out;
  bool moves;

  /// Writes the tangent part of direction n and, with `moves`, adds the frame to it.
  KPLANE_FORMULA void write(Index n) const {
    const Index first = n * rank * dim, end = first + rank * dim;
    for (Index i = first; i < end; ++i) out[i] = directions[i];
    remove_normal_part(frames + first, rank, dim, out + first);
    for (Index i = first; moves && i < end; ++i) out[i] += frames[i];
  }
};

/// Atoms in float64, in the memory of whoever reads them.
struct AtomView {
  Index count;
  Index rank;
  Index dim;
  const double* frames;
  const double* offsets;
  const double* centres;  // Aᵀt, for radial atoms alone

  /// At full rank |A u − t| = |u − Aᵀt|, so a pair costs O(dim) and the frames are not read.
  KPLANE_FORMULA bool radial() const { return rank == dim && dim > 1; }

  /// How many rows of `dim` values meet each point: those of the frame, or the centre alone.
  KPLANE_FORMULA Index rows() const { return radial() ? 1 : rank; }

  /// Coordinate j of the centre of atom n.
  KPLANE_FORMULA double find_centre(Index n, Index j) const {
    double sum = 0;
    for (Index a = 0; a < rank; ++a)
      sum += frames[(n * rank + a) * dim + j] * offsets[n * rank + a];
    return sum;
  }
};

/// Writes the gradients of atom n's offset and frame from its moments, which are shaped
/// (rows, dim + 1) and lie `stride` apart.
///
/// With g = slope · (residuals · weights), z = A u − t and u measured from `origin`, row a holds
/// Σ g z_a u over the points, and then Σ g z_a. A radial atom has one row, without the factor z_a.
KPLANE_FORMULA void gradients_from_moments(const AtomView& atoms, Index n, const double* origin,
                                           const double* moments, Index stride,
                                           double* offset_gradients, double* frame_gradients) {
  const Index rank = atoms.rank, dim = atoms.dim;
  const double* frame = atoms.frames + n * rank * dim;
  double *of_offset = offset_gradients + n * rank, *of_frame = frame_gradients + n * rank * dim;
  if (!atoms.radial()) {
    for (Index a = 0; a < rank; ++a) {
      const double* row = moments + a * (dim + 1) * stride;
      of_offset[a] = -row[dim * stride];
      for (Index j = 0; j < dim; ++j)
        of_frame[a * dim + j] = row[j * stride] - of_offset[a] * origin[j];
    }
    return remove_normal_part(frame, rank, dim, of_frame);
  }
  // With p the gradient of the centre c = Aᵀt, the offset's is A p, and the frame's is the tangent
  // part of t pᵀ, which is (t pᵀ − A p cᵀ) / 2. The last row holds p until its turn comes.
  const double *c = atoms.centres + n * dim, *t = atoms.offsets + n * dim;
  double* p = of_frame + (dim - 1) * dim;
  for (Index j = 0; j < dim; ++j)
    p[j] = moments[dim * stride] * (c[j] - origin[j]) - moments[j * stride];
  for (Index a = 0; a < dim; ++a) {
    double turned = 0;
    for (Index j = 0; j < dim; ++j) turned += frame[a * dim + j] * p[j];
    of_offset[a] = turned;
    for (Index j = 0; j < dim; ++j) of_frame[a * dim + j] = (t[a] * p[j] - turned * c[j]) / 2;
  }
}

}  // namespace kplane::math
