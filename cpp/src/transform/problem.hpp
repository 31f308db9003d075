// Everything about a transform that depends on neither precision nor back end.
#pragma once

#include <optional>

#include "device/cache.hpp"
#include "transform/analysis.hpp"
#include "transform/request.hpp"
#include "transform/scan.hpp"
#include "transform/stack.hpp"

namespace kplane {

struct Problem {
  TransformSpec spec;
  Geometry geometry;
  Stack stack;
  DeviceCache on_devices;

  /// With an operator, the views are densities in its native space.
  Problem(TransformSpec given, const Operator* analysed)
      : spec(resolve(std::move(given))),
        geometry(analysed ? for_analysis(Geometry(spec), *analysed) : Geometry(spec)),
        stack(geometry),
        layer_(stack.layer, spec.weights) {
    if (stack.axes > 0) whole_.emplace(geometry, spec.weights);
  }

  /// The method chooses the matrix and its transpose. All else goes by Fourier series.
  bool is_direct(Operation operation) const {
    return spec.method == Method::direct && !geometry.multiplier &&
           (operation == Operation::forward || operation == Operation::adjoint);
  }

  /// Projection and backprojection on the grid work layer by layer.
  const Scan& layer() const { return layer_; }
  const Scan& whole() const { return whole_ ? *whole_ : layer_; }

 private:
  Scan layer_;
  std::optional<Scan> whole_;
};

}  // namespace kplane
