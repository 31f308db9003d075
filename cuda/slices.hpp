// The kernel between the grid's spectrum and the views' spectra, which are its slices.
#pragma once

#include "samples.hpp"
#include "slice_tiles.hpp"
#include "transform/request.hpp"
#include "windows.hpp"

namespace kplane::cuda {

/// What multiplies the slices, beside their phases.
struct ViewScale {
  double common;
  const double* weights = nullptr;  // of the views, on the device
};

/// A plan's multiplier, with axes numbered as in a Lattice. Null stands for ones.
template <class T>
struct Multiplier {
  const T* at_origin = nullptr;
  Index strides[kMaxDim] = {};
};

template <class T>
class Slices {
 public:
  /// A piece must be one of the chunks of `chunk` views.
  Slices(const Call& call, const SlicePlan<T>& plan, Index chunk);

  /// Adds the interpolated grids to the views. Transposed, it adds the views into the grids.
  void run(const Call& call, Direction direction, Complex<T>* grids, Complex<T>* views,
           const Piece& piece, ViewScale scale) const;

 private:
  struct Chunk {
    const PointRun* runs;
    const TileTask* tasks;
    Index task_count;
  };

  Tables tables_;
  Windows<T> windows_;
  SliceGeometry geometry_;
  Lattice grid_;
  TileShape shape_;
  const double* phases_;
  Multiplier<T> multiplier_;
  Index chunk_;
  std::vector<Chunk> chunks_;
};

}  // namespace kplane::cuda
