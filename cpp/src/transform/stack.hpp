// A tilt series about a grid axis is a batch of smaller problems, one for each layer of the volume.
#pragma once

#include "transform/geometry.hpp"

namespace kplane {

/// Where the layers lie in a batch of volumes, or of views.
struct LayerLayout {
  Index start = 0;         // of the first layer
  PerAxis<Index> steps{};  // from layer to layer: along the batch, then along each stacked axis
  int dims = 0;            // of a layer, counting the axis of views
  PerAxis<Index> shape{};
  PerAxis<Index> strides{};
};

/// How a batch of volumes, or of views, falls into layers. Its axis 0 is the batch.
struct Layering {
  struct Stacked {
    int axis;
    Index first;
    Index direction;
  };

  std::vector<Stacked> stacked;
  std::vector<int> kept;  // the axes of a layer
  bool covered = true;    // whether every value is in some layer

  LayerLayout place(const Layout& array) const;
};

/// An axis is stacked if it is a detector axis of every view, and the two have the same samples.
/// With no such axis, or with a multiplier, which joins the layers, there is one layer: the whole
/// problem.
struct Stack {
  Geometry layer;
  int axes = 0;
  std::vector<Transform::StackedAxis> pairings;
  PerAxis<Index> counts{};  // of layers, along each stacked axis from entry 1 on
  Layering volume;
  Layering views;

  explicit Stack(const Geometry& geometry);

  /// The layers of one volume.
  Index layers() const { return product(counts, axes + 1); }

  /// Where a layer starts, counting on through the batch.
  Index offset(const LayerLayout& layout, Index layer_number) const {
    return layout.start +
           offset_of(unravel(layer_number, counts, axes + 1), layout.steps, axes + 1);
  }
};

}  // namespace kplane
