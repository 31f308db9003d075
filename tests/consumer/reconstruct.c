/* Reconstructs a phantom, with a workspace and an executor. */
#include <kplane/kplane.h>
#include <stdio.h>
#include <stdlib.h>

#include "phantom.h"

static void check(kplane_status status) {
  if (status == KPLANE_OK) return;
  puts(kplane_last_error());
  exit(1);
}

static void run_and_count(void* loops, int count, void (*task)(void*, int), void* argument) {
  ++*(int*)loops;
  for (int i = 0; i < count; ++i) task(argument, i);
}

int main(void) {
  static double angles[VIEWS], frames[VIEWS][2];
  static float views[VIEWS][BINS], image[ROWS][COLUMNS];
  for (int p = 0; p < VIEWS; ++p) angles[p] = acos(-1) * p / VIEWS;
  check(kplane_frames_from_angles(angles, VIEWS, frames[0]));
  for (int p = 0; p < VIEWS; ++p) {
    for (int bin = 0; bin < BINS; ++bin) views[p][bin] = (float)line_integral(frames[p], bin);
  }

  int loops = 0;
  const kplane_executor executor = {run_and_count, &loops, 4};
  kplane_options options = {.executor = &executor};
  const int64_t shape[] = {ROWS, COLUMNS}, bins = BINS;
  const kplane_transform_spec spec = {.dim = 2,
                                      .rank = 1,
                                      .views = VIEWS,
                                      .shape = shape,
                                      .frames = frames[0],
                                      .detector_shape = &bins};
  kplane_transform* op;
  check(kplane_workspace_create(&options.workspace));
  check(kplane_transform_create(&spec, &options, &op));
  const kplane_array measured = kplane_floats(views[0], VIEWS * BINS);
  const kplane_array result = kplane_floats(image[0], ROWS * COLUMNS);
  check(kplane_fbp(op, measured, result, KPLANE_NO_WINDOW, &options));
  const double error = image_error(image[0], COLUMNS);
  printf("kplane %s: error %.2g, in %d parallel loops\n", kplane_version(), error, loops);

  views[7][9] = NAN;
  const kplane_status refusal = kplane_fbp(op, measured, result, KPLANE_NO_WINDOW, &options);
  kplane_transform_destroy(op);
  kplane_workspace_destroy(options.workspace);
  return error < 1e-3 && loops > 0 && refusal == KPLANE_INVALID_ARGUMENT ? 0 : 1;
}
