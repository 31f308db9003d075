/* What the consumers reconstruct: an off-centre Gaussian on a grid that is not square. Its line
 * integrals have a closed form, so an axis or a sign that is wrong shows in the error. */
#ifndef PHANTOM_H
#define PHANTOM_H

#include <math.h>

enum { ROWS = 96, COLUMNS = 80, VIEWS = 150, BINS = 129 };

static inline double bell(double x) { return exp(-x * x / (2 * 6.0 * 6.0)); }

static inline double phantom(int row, int column) {
  return bell(row - (ROWS - 1) / 2.0 - 9) * bell(column - (COLUMNS - 1) / 2.0 + 5);
}

static inline double line_integral(const double* frame, int bin) {
  return sqrt(2 * acos(-1)) * 6.0 * bell(bin - (BINS - 1) / 2.0 - (9 * frame[0] - 5 * frame[1]));
}

/* The relative L2 error of an image whose rows lie `pitch` apart. */
static inline double image_error(const float* image, int pitch) {
  double gap = 0, norm = 0;
  for (int row = 0; row < ROWS; ++row) {
    for (int column = 0; column < COLUMNS; ++column) {
      gap += pow(image[row * pitch + column] - phantom(row, column), 2);
      norm += pow(phantom(row, column), 2);
    }
  }
  return sqrt(gap / norm);
}

#endif
