// Runs a target on seeded random bytes, with any compiler:  TARGET COUNT [FIRST]
#include <cstdlib>
#include <iostream>
#include <random>
#include <vector>

#include "fuzz.hpp"

int main(int argc, char** argv) {
  const auto number = [](const char* text) { return text ? std::strtoull(text, nullptr, 10) : 0; };
  fuzz::expect(argc > 1, "the number of cases is given");
  const auto count = number(argv[1]), first = number(argv[2]);
  for (auto i = first; i < first + count; ++i) {
    std::cout << "case " << i << '\r' << std::flush;
    std::seed_seq seed{number(std::getenv("KPLANE_SEED")), i};
    std::mt19937 random(seed);
    std::vector<std::uint8_t> bytes(512);
    for (auto& byte : bytes) byte = std::uint8_t(random());
    fuzz::run_bytes(bytes);
  }
  const auto [refused, accepted] = fuzz::tallies();
  std::cout << '\n' << accepted << " calls were carried out, and " << refused << " refused\n";
  fuzz::expect(count < 100 || (20 * accepted > refused && 20 * refused > accepted),
               "the cases reach both the work and its guards");
}
