#include "transform/density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cpu/density.hpp"
#include "cpu/parallel.hpp"
#include "frames/repeats.hpp"
#include "kplane/frames.hpp"

namespace kplane {
namespace {

// The density is estimated with a Gaussian of the angle between a direction and each slice. For
// random frames, its bandwidth must take in enough slices that a view's own hardly biases it.
// Frames in even steps bear one as narrow as those, which keeps the edges of what they cover sharp.
// None needs to be narrower than the angle that a small detector resolves. The tables and the work
// for each view are bounded too.
constexpr double kNarrowest = 0.015, kNarrowestForRandom = 0.05, kRung = 1.15;
constexpr double kSlicesInReach = 30;
constexpr double kMostNodes = 6000;
constexpr double kMostPairs = 1e6;

/// The mean of that Gaussian over Haar frames: ₁F₁(k/2; d/2; −1/2b²).
double haar_mean(int rank, int dim, double bandwidth) {
  constexpr int kNodes = 256;
  double sum = 0, total = 0;
  for (int i = 0; i < kNodes; ++i) {
    const double angle = math::kPi / 2 * (i + 0.5) / kNodes, sine = std::sin(angle);
    const double density = std::pow(sine, dim - rank - 1) * std::pow(std::cos(angle), rank - 1);
    sum += density * std::exp(-sine * sine / (2 * bandwidth * bandwidth));
    total += density;
  }
  return sum / total;
}

math::CubeMap resolving(int dim, double bandwidth) { return {dim, int(std::ceil(2 / bandwidth))}; }

double node_count(math::CubeMap map) { return map.dim * std::pow(map.cells + 1, map.dim - 1); }

bool is_affordable(int rank, int dim, double count, double bandwidth) {
  const double nodes = node_count(resolving(rank, bandwidth));
  return nodes <= kMostNodes &&
         std::min(nodes * count, node_count(resolving(dim, bandwidth))) <= kMostPairs;
}

/// The estimate at one bandwidth, in units of the Haar density.
struct Estimate {
  Estimate(const cpu::FrameColumns& all, double bandwidth)
      : frames(all),
        sharpness(float(0.5 / (bandwidth * bandwidth))),
        mean(float(haar_mean(all.rank, all.dim, bandwidth))) {}

  float operator()(const double* direction) const {
    return cpu::dispatch([&](auto isa) {
             return cpu::sum_slice_kernels<isa>(frames, direction, sharpness);
           }) /
           mean;
  }

  cpu::FrameColumns frames;
  float sharpness, mean;
};

/// Writes the direction in space that a direction on the detector of a view stands for.
void lift(const Coverage& coverage, Index view, const double* on_detector, double* direction) {
  const double* frame = &coverage.frames[view * coverage.rank * coverage.dim];
  std::fill_n(direction, coverage.dim, 0);
  for (int a = 0; a < coverage.rank; ++a) {
    for (int j = 0; j < coverage.dim; ++j)
      direction[j] += on_detector[a] * frame[a * coverage.dim + j];
  }
}

/// For `count` distinct frames, whose weights make them worth `effective` equal ones.
double choose_bandwidth(const Coverage& coverage, const cpu::FrameColumns& frames, double count,
                        double effective, double resolved) {
  const int rank = coverage.rank, dim = coverage.dim;
  double chosen = std::max(kNarrowestForRandom, resolved);
  while (chosen < 100 && (!is_affordable(rank, dim, count, chosen) ||
                          effective * haar_mean(rank, dim, chosen) < kSlicesInReach))
    chosen *= kRung;

  // Go down to the narrowest at which the estimate on the slices has settled, if it does.
  constexpr Index kProbes = 96;
  std::vector<double> on_detector(kProbes * rank), before(kProbes), changes(kProbes);
  sample_stiefel(kProbes, 1, rank, 0, on_detector.data());
  double calmest = HUGE_VAL;
  double bandwidth = chosen * kRung;
  while (bandwidth >= std::max(kNarrowest, resolved) &&
         is_affordable(rank, dim, count, bandwidth)) {
    const Estimate density(frames, bandwidth);
    for (Index i = 0; i < kProbes; ++i) {
      double direction[kMaxDim];
      lift(coverage, i * coverage.views / kProbes, &on_detector[i * rank], direction);
      const double found = density(direction) + 1e-30;
      changes[i] = std::abs(std::exchange(before[i], found) / found - 1);
    }
    std::ranges::nth_element(changes, changes.begin() + kProbes / 2);
    const double change = changes[kProbes / 2];
    if (change <= std::max(calmest, 0.01)) chosen = bandwidth;
    calmest = std::min(calmest, change);
    bandwidth /= kRung;
  }
  return chosen;
}

}  // namespace

DensityGains::DensityGains(const Geometry& geometry, const Coverage& coverage,
                           std::span<const double> weights) {
  const int rank = coverage.rank, dim = coverage.dim;
  if (rank == 1 || rank == dim) return;

  const Repeats repeats(coverage.frames, rank, dim);
  const Index distinct = std::ssize(repeats.leaders), size = rank * dim;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> shares(distinct);
  for (Index p = 0; p < coverage.views; ++p) shares[repeats.group_of[p]] += weights[p] / total;
  const double effective =
      1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  if (effective <= kSlicesInReach) return;

  const Index padded = round_up(distinct, cpu::FrameColumns::kPadding);
  std::vector<float> columns((size + 1) * padded);
  for (Index n = 0; n < distinct; ++n) {
    for (Index i = 0; i < size; ++i)
      columns[i * padded + n] = float(coverage.frames[repeats.leaders[n] * size + i]);
    columns[size * padded + n] = float(shares[n]);
  }
  const cpu::FrameColumns frames{rank, dim, padded, columns.data(), &columns[size * padded]};
  Index samples = 1;
  for (int a = 0; a < geometry.rank; ++a) {
    if (coverage.filtered[a]) samples = std::max(samples, geometry.detector_shape[a]);
  }
  const double bandwidth =
      choose_bandwidth(coverage, frames, double(distinct), effective, 1 / double(samples));
  const Estimate density(frames, bandwidth);
  const Index block = 200'000 / padded;

  // One table over the whole sphere serves every view, where it is smaller than all of theirs.
  map = resolving(rank, bandwidth);
  const math::CubeMap sphere = resolving(dim, bandwidth);
  std::vector<float> table;
  if (node_count(sphere) < double(coverage.views * map.size())) table.resize(sphere.size());
  cpu::parallel_blocks(std::ssize(table), block, [&](Index begin, Index end) {
    for (Index node = begin; node < end; ++node) {
      double direction[kMaxDim];
      sphere.direction(node, direction);
      table[node] = density(direction);
    }
  });

  values.resize(coverage.views * map.size());
  const Index nodes = map.size();
  std::vector<double> on_detector(nodes * rank);
  for (Index node = 0; node < nodes; ++node) map.direction(node, &on_detector[node * rank]);
  cpu::parallel_blocks(
      std::ssize(values), table.empty() ? block : 4096, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          double direction[kMaxDim];
          lift(coverage, i / nodes, &on_detector[i % nodes * rank], direction);
          const double found =
              table.empty() ? density(direction) : sphere.interpolate(table.data(), direction);
          // Only a view of weight zero can lie where no slice does.
          values[i] = float(1 / std::max(found, 1e-3));
        }
      });
}

}  // namespace kplane
