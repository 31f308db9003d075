/* Gives the predictions of the estimator that train.py saved, one point at a time. */
#include <kplane/kplane.h>
#include <math.h>
#include <stdio.h>

int main(void) {
  kplane_network* network;
  if (kplane_network_load("model.kpn", &network) != KPLANE_OK) return puts(kplane_last_error()), 1;
  FILE* file = fopen("predictions.txt", "r");
  if (!file) return 1;
  int right = 0;
  double x[3], predicted, value;
  /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): a misreading fails the test */
  while (fscanf(file, "%lf %lf %lf %lf", &x[0], &x[1], &x[2], &predicted) == 4) {
    const kplane_status status =
        kplane_network_evaluate(network, kplane_doubles(x, 3), kplane_doubles(&value, 1), NULL);
    right += status == KPLANE_OK && fabs(value - predicted) < 1e-11;
  }
  fclose(file);
  kplane_network_destroy(network);
  printf("%d predictions agree\n", right);
  return right == 100 ? 0 : 1;
}
