// Reconstructs a phantom into the inside of a larger array.
#include <cstdio>
#include <kplane/kplane.hpp>
#include <vector>

#include "phantom.h"

int main() try {
  std::vector<double> frames(VIEWS * 2);
  kplane::spread_frames(VIEWS, 1, 2, frames.data());
  const kplane::Transform op(
      {.shape = {ROWS, COLUMNS}, .frames = frames, .detector_shape = {BINS}});
  std::vector<float> views(VIEWS * BINS);
  for (int i = 0; i < VIEWS * BINS; ++i)
    views[i] = float(line_integral(&frames[2 * (i / BINS)], i % BINS));

  constexpr int kPitch = COLUMNS + 6;
  std::vector<float> padded(ROWS * kPitch);
  op.fbp(views, kplane::View(&padded[3], {ROWS, COLUMNS}, {kPitch, 1}));
  const double error = image_error(&padded[3], kPitch);
  std::printf("kplane %s: error %.2g\n", kplane::version(), error);

  // An exception keeps its type on its way out of a shared library.
  try {
    kplane::frame_values(kplane::Index{1} << 60, 1, 2);
  } catch (const kplane::TooLarge&) {
    return error < 1e-3 ? 0 : 1;
  }
  return 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
