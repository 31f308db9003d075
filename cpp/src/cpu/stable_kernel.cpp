#include "cpu/stable_kernel.hpp"

#include <algorithm>
#include <type_traits>

#include "cpu/atom_kernel.hpp"
#include "cpu/atoms.hpp"
#include "cpu/parallel.hpp"
#include "cpu/scan.hpp"
#include "green/green.hpp"
#include "native/smoothed_green.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

/// Runs a block of float32 data through float64 arithmetic.
bool run_block(const StablePass<double>& pass, const StableBlock<float>& block) {
  const Index width = block.end_atom - block.first_atom, count = block.point_count;
  const Scratch<double> points(count * pass.dim), out(count * width);
  std::copy_n(block.points, count * pass.dim, points.data());
  dispatch([&](auto isa) {
    stable_kernel<isa, double>(
        pass, {points.data(), count, block.first_atom, block.end_atom, out.data(), width});
  });
  for (Index i = 0; i < count; ++i)
    std::copy_n(out.data() + i * width, width, block.out + i * block.pitch);
  return std::isfinite(float(max_magnitude(out.data(), count * width)));
}

template <class T>
bool run_block(const StablePass<T>& pass, const StableBlock<T>& block) {
  return dispatch([&](auto isa) { return stable_kernel<isa>(pass, block); });
}

template <class Real, class T>
void run(const AtomSet& atoms, const AtomRequest<T>& request) {
  const Index count = atoms.count, dim = atoms.dim, rank = atoms.rank;
  const Index panel = dispatch([](auto isa) { return panel_bytes<isa>(); }) / Index{sizeof(Real)};
  const math::StableKernel<Real> kernel = request.smoothed->template kernel<Real>();
  const Index fields = kernel.first_anchor() + rank, padded = round_up(count, panel);
  const Scratch<Real> records(padded * fields), frames(atoms.radial() ? 0 : padded * rank * dim);
  parallel_blocks(padded, 256, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      Real* record = records.data() + (n - n % panel) * fields + n % panel;
      kernel.write_record(atoms.view(), std::min(n, count - 1), record, panel);
    }
    if (atoms.radial()) return;
    const Index own = std::min(end, count) - begin, size = rank * dim;
    interleave(std::span(atoms.frames).subspan(begin * size, own * size), own, panel, 1,
               Padding::last_atom, frames.data() + begin * size);
  });

  const Green::Data& green = atoms.green.data();
  const StablePass<Real> pass{kernel,
                              &green.profile<Real>(),
                              Real(green.constant),
                              dim,
                              rank,
                              atoms.radial() ? nullptr : frames.data(),
                              records.data()};
  // Tasks are slabs of points by chunks of atoms, of about a million operations.
  const Index pairs = 1'000'000 / (atoms.rows() * dim + fields + 8) + 1;
  const Index chunk = round_up(std::min(count, std::max<Index>(pairs / kTilePoints, 256)), panel);
  const Index slab = round_up(ceil_div(pairs, chunk), kTilePoints), chunks = ceil_div(count, chunk);
  parallel_for(ceil_div(request.point_count, slab) * chunks, [&](Index task) {
    const Index i = task / chunks * slab, n = task % chunks * chunk;
    const StableBlock<T> block{
        request.points + i * dim,   std::min(slab, request.point_count - i), n,
        std::min(count, n + chunk), request.matrix + i * count + n,          count};
    if (!run_block(pass, block) && request.check_finite)
      request.smoothed->fail_overflow(kPrecisionName<T>);
  });
}

}  // namespace

template <class T>
void run_stable_kernel(const AtomSet& atoms, const AtomRequest<T>& request) {
  if (atoms.count == 0 || request.point_count == 0) return;
  atoms.green.data().constant_as<T>();
  request.smoothed->suits_float() ? run<T>(atoms, request) : run<double>(atoms, request);
}

template void run_stable_kernel(const AtomSet&, const AtomRequest<float>&);
template void run_stable_kernel(const AtomSet&, const AtomRequest<double>&);

}  // namespace kplane::cpu
