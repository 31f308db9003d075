// Reconstructs a phantom into pitched device memory, on the program's own stream.
#include <cstdio>
#include <kplane/kplane.hpp>
#include <vector>

#include "phantom.h"

int main() {
  if (kplane::cuda_report().devices.empty()) return 77;
  std::vector<double> frames(VIEWS * 2);
  kplane::spread_frames(VIEWS, 1, 2, frames.data());
  std::vector<float> views(VIEWS * BINS), image(ROWS * COLUMNS);
  for (int i = 0; i < VIEWS * BINS; ++i)
    views[i] = float(line_integral(&frames[2 * (i / BINS)], i % BINS));
  const kplane::Transform op(
      {.shape = {ROWS, COLUMNS}, .frames = frames, .detector_shape = {BINS}});

  cudaStream_t stream;
  float *measured, *result;
  std::size_t pitch;
  constexpr std::size_t kRow = COLUMNS * sizeof(float);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&measured, views.size() * sizeof(float));
  cudaMallocPitch(&result, &pitch, kRow, ROWS);
  cudaMemcpyAsync(measured, views.data(), views.size() * sizeof(float), cudaMemcpyDefault, stream);
  op.fbp<float>({measured, views.size()},
                {result, {ROWS, COLUMNS}, {kplane::Index(pitch / sizeof(float)), 1}},
                kplane::Window::none, {.check_finite = false, .where = {0, stream}});
  cudaMemcpy2DAsync(image.data(), kRow, result, pitch, kRow, ROWS, cudaMemcpyDefault, stream);
  cudaStreamSynchronize(stream);

  const cudaError_t status = cudaGetLastError();
  const double error = image_error(image.data(), COLUMNS);
  std::printf("%s: error %.2g\n", cudaGetErrorString(status), error);
  return status == cudaSuccess && error < 1e-3 ? 0 : 1;
}
