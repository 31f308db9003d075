// Gives the predictions of the estimator that train.py saved.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <kplane/kplane.hpp>

int main() try {
  const auto network = kplane::Network::load("model.kpn");
  std::ifstream file("predictions.txt");
  const std::vector<double> table(std::istream_iterator<double>(file), {});
  const kplane::Index dim = network.dim(), count = std::ssize(table) / (dim + 1);

  std::vector<double> values(count);
  network.evaluate<double>({table.data(), {count, dim}, {dim + 1, 1}}, values);
  int right = 0;
  for (kplane::Index i = 0; i < count; ++i)
    right += std::abs(values[i] - table[i * (dim + 1) + dim]) < 1e-11 ? 1 : 0;
  std::printf("%d predictions agree\n", right);
  return right == 100 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
