// NativeSpace::kernel is in atoms/atoms.cpp, beside the matrix that it shares its checks with.
#include "kplane/native_space.hpp"

#include "native/smoothed_green.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

constexpr Index kLargestDegree = 400;

Green checked_green(Operator op, Index dim, Index rank) {
  require(1 <= rank && rank <= dim, "the rank must satisfy 1 <= m <= d, got m = ", rank,
          " and d = ", dim);
  require(op.null_degree() <= kLargestDegree, "the operator's null degree must be at most ",
          kLargestDegree, ", got ", op.null_degree());
  return {std::move(op), rank};
}

TransformSpec checked_spec(const NativeSpace& space, const TransformSpec& spec) {
  require(std::ssize(spec.shape) == space.dim() && spec.rank == space.green().rank(),
          "op must have frames of shape (P, ", space.green().rank(), ", ", space.dim(),
          ") for this space, got (P, ", spec.rank, ", ", spec.shape.size(), ")");
  require(spec.orthonormal, "op must have orthonormal frames for analysis, and not other matrices");
  return spec;
}

}  // namespace

NativeSpace::NativeSpace(Operator op, Index dim, Index rank)
    : green_(checked_green(std::move(op), dim, rank)), dim_(dim) {
  const Index degree = green_.op().null_degree();
  if (degree >= 0) smoothed_ = std::make_shared<const SmoothedGreen>(green_, dim, degree);
}

double NativeSpace::offset_range() const { return smoothed_ ? smoothed_->range() : HUGE_VAL; }

const SmoothedGreen* NativeSpace::smoothed_for(const Green& green, Index dim) const {
  require(&green.data() == &green_.data(), "the atoms must have the space's own green()");
  require(dim == dim_, "frames must have shape (N, ", green_.rank(), ", ", dim_,
          ") for this space, got d = ", dim);
  return smoothed_.get();
}

Analysis::Analysis(const NativeSpace& space, const Transform& transform)
    : filtered_(checked_spec(space, transform.spec()), &space.green().op()) {}

}  // namespace kplane
