// A warm call with a workspace allocates nothing, on any thread. This program counts by standing in
// front of glibc's allocator, which a sanitised build could not do.
#include <kplane/kplane.h>

#include <atomic>
#include <cstdio>
#include <kplane/kplane.hpp>
#include <numeric>

namespace {
std::atomic<int> allocations{0};
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
// NOLINTEND(bugprone-reserved-identifier)

void* malloc(std::size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* old, std::size_t bytes) noexcept {
  return ++allocations, __libc_realloc(old, bytes);
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
}

namespace {

using namespace kplane;

int failures = 0;

/// The first call must allocate, or else the count is not working.
template <class Call>
void check(const char* name, const Call& call) {
  Workspace workspace;
  const RunOptions options{.workspace = &workspace};
  const int cold = allocations;
  call(options);
  const int warm = allocations;
  for (int round = 0; round < 5; ++round) call(options);
  if (allocations == warm && warm > cold) return;
  ++failures;
  std::printf("%s: %d allocations when cold, and %d when warm\n", name, warm - cold,
              allocations - warm);
}

std::vector<double> haar(Index count, Index rank, Index dim) {
  std::vector<double> frames(count * rank * dim);
  sample_stiefel(count, rank, dim, 0, frames.data());
  return frames;
}

template <class T>
void check_transform(const TransformSpec& spec, Index batch) {
  const Transform op(spec);
  std::vector<Index> shape = spec.shape;
  shape.insert(shape.begin(), batch);
  const Index views = std::ssize(op.weights()) * Layout::row_major(op.spec().detector_shape).size();
  std::vector<T> f(Layout::row_major(shape).size(), 1), g(batch * views), y(batch * 100);
  const std::vector<double> x(100 * spec.shape.size());
  const View<T> transposed(f.data(), Layout::column_major(shape));
  check("forward", [&](auto how) { op.forward<T>(f, g, how); });
  check("adjoint", [&](auto how) { op.adjoint<T>(g, transposed, how); });
  check("fbp", [&](auto how) { op.fbp<T>(g, f, Window::hann, how); });
  check("fbp_adjoint", [&](auto how) { op.fbp_adjoint<T>(f, g, Window::none, how); });
  check("filter", [&](auto how) { op.filter<T>(g, g, Window::none, how); });
  check("backproject", [&](auto how) { op.backproject<T>(g, x, y, how); });
}

template <class T>
void check_atoms(Index count, Index size, Index dim, Index rank, Index outputs) {
  const NativeSpace space(Operator::fractional_laplacian(double(rank) + 1), dim, rank);
  const Atoms atoms{space.green(), dim, haar(size, rank, dim), std::vector(size * rank, 0.5)};
  const AtomPlan plan(atoms);
  std::vector<double> weights(size * outputs, 1), offsets = atoms.offsets, frames = atoms.frames;
  const Network f({atoms, weights, outputs,
                   Polynomial(dim, 1, outputs, std::vector((dim + 1) * outputs, 1.0))});
  std::vector<T> x(count * dim), y(count * outputs), seeds(y.size(), 1), slopes(y.size() * dim);
  std::vector<T> matrix(count * size), pulls(x.size()), sums(weights.size());
  std::iota(x.begin(), x.end(), T(0));
  // Points far from the origin take another path, which must be warm too.
  T shift = 0;
  check("evaluate", [&](auto how) {
    for (T& value : x) value += shift;
    shift = 1e7;
    f.evaluate<T>(x, y, how);
  });
  check("gradient", [&](auto how) { f.gradient<T>(x, slopes, y, how); });
  check("backward",
        [&](auto how) { f.backward<T>(x, seeds, {y, pulls, weights, offsets, frames}, how); });
  check("matrix", [&](auto how) { plan.matrix<T>(x, matrix, how); });
  check("correlate", [&](auto how) { plan.correlate<T>(x, seeds, outputs, sums, how); });
  check("kernel", [&](auto how) { space.kernel<T>(plan, x, matrix, how); });
  std::vector<double> moved(frames.size()), steps(frames.size(), 0.1);
  check("retract", [&](auto how) { retract(rank, dim, atoms.frames, steps, moved, how); });
  check("sample_stiefel",
        [&](auto how) { sample_stiefel({moved.data(), {size, rank, dim}}, 1, how); });
}

template <class T>
void check_all() {
  std::vector<double> radians(90), turn(180), tilts(540);
  for (int p = 0; p < 90; ++p) radians[p] = p * 0.0698132;
  frames_from_angles(radians, turn.data());
  tilt_frames(radians, tilts.data());
  for (const Method method : {Method::fourier, Method::direct}) {
    check_transform<T>({.shape = {300, 200}, .frames = haar(100, 1, 2), .method = method}, 1);
    check_transform<T>({.shape = {40, 40},
                        .frames = turn,
                        .detector_shape = {36},
                        .detector_offset = {12},
                        .method = method},
                       9);
    check_transform<T>(
        {.shape = {20, 31, 24}, .rank = 2, .frames = haar(9, 2, 3), .method = method}, 2);
    check_transform<T>({.shape = {5, 31, 24}, .rank = 2, .frames = tilts, .method = method}, 1);
  }
  check_atoms<T>(1, 100, 3, 1, 1);
  check_atoms<T>(5000, 300, 2, 2, 1);
  check_atoms<T>(40, 3000, 20, 3, 17);
}

void check_c() {
  const std::vector<double> frames = haar(50, 1, 2);
  const Index shape[] = {100, 100}, bins = 150;
  kplane_transform_spec spec{};
  spec.dim = 2, spec.rank = 1, spec.views = 50;
  spec.shape = shape, spec.frames = frames.data(), spec.detector_shape = &bins;
  kplane_transform* op = nullptr;
  kplane_options options{};
  kplane_transform_create(&spec, nullptr, &op);
  kplane_workspace_create(&options.workspace);
  std::vector<float> f(10000), g(7500);
  check("kplane_forward", [&](auto /*how*/) {
    const kplane_status status =
        kplane_forward(op, kplane_floats(f.data(), 10000), kplane_floats(g.data(), 7500), &options);
    failures += status == KPLANE_OK ? 0 : 1;
  });
  kplane_workspace_destroy(options.workspace);
  kplane_transform_destroy(op);
}

}  // namespace

int main() try {
  for (const int threads : {1, 5}) {
    set_num_threads(threads);
    check_all<float>();
    check_all<double>();
    check_c();
  }
  return failures > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
