// Damages saved networks and loads them. A file is refused as invalid, or gives a network that
// saves and loads again unchanged, and whose calls give finite results or refuse.
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "fuzz.hpp"
#include "kplane/kplane.hpp"

namespace fuzz {
namespace {

using namespace kplane;

constexpr Index kWord = 8;

std::string saved(const Green& green, Index dim, Index count, Index outputs, Index degree) {
  const Index rank = green.rank();
  NetworkParts parts{
      {green, dim, std::vector<double>(count * rank * dim), std::vector<double>(count * rank, 0.3)},
      std::vector<double>(count * outputs, -1.5),
      outputs};
  sample_stiefel(count, rank, dim, 1, parts.atoms.frames.data());
  parts.output_axis = outputs > 1;
  if (degree >= 0) {
    const Index terms = degree == 1 ? dim + 1 : (dim + 1) * (dim + 2) / 2;
    parts.polynomial.emplace(dim, degree, outputs, std::vector<double>(terms * outputs, 0.7));
  }
  return Network(std::move(parts)).to_bytes();
}

Operator tabulated() {
  std::vector<double> symbol = Operator::symbol_frequencies();
  for (double& w : symbol) w = w * w * (1 + w * w);
  return Operator::radial(std::move(symbol), 1);
}

const std::vector<std::string>& originals() {
  static const std::vector<std::string> files{
      saved(Green(Operator::fractional_laplacian(2), 1), 3, 2, 1, 1),
      saved(Green(Operator::fractional_laplacian(4), 2), 2, 3, 2, 2),
      saved(Green(Operator::fractional_laplacian(2.5), 2), 3, 0, 1, -1),
      saved(Green(Operator::bessel_potential(5), 2), 4, 2, 1, -1),
      saved(Green(tabulated(), 1), 2, 2, 1, 1)};
  return files;
}

void put(std::string& file, Index at, Index word) { std::memcpy(&file[at], &word, kWord); }

/// Fields are whole words, and the short ones lie near the ends of a file.
void damage(Choices& choose, std::string& file) {
  const Index words = std::ssize(file) / kWord;
  if (words == 0) return;
  const Index reach =
      choose.between(0, choose.one_in(3) ? words - 1 : std::min<Index>(words - 1, 63));
  const Index at = kWord * (choose.one_in(2) ? reach : words - 1 - reach);
  Index word = 0;
  std::memcpy(&word, &file[at], kWord);
  switch (choose.between(0, 7)) {
    case 0:
      return put(file, at, std::bit_cast<Index>(choose.extreme()));
    case 1:
      return put(file, at, std::bit_cast<Index>(double(choose.between(-40, 215)) / 4));
    case 2:
      return put(file, at, choose.or_absurd(choose.between(-2, 13)));
    case 3:
      return put(file, at, Index(std::uint64_t{1} << choose.between(0, 63)));
    case 4:
      return put(file, at, word ^ Index(std::uint64_t{1} << choose.between(0, 63)));
    case 5:
      file.erase(at, choose.one_in(4) ? choose.between(1, 256) : kWord);
      return;
    case 6:
      file.insert(at, file.substr(at, kWord * choose.between(1, 4)));
      return;
    default:
      file.replace(at, kWord, {choose.rest().begin(), choose.rest().end()}, 0, 4 * kWord);
  }
}

/// Mends the length and the checksum, which would otherwise stop every case at the door.
void seal(std::string& file) {
  const Index size = std::ssize(file);
  if (size < 4 * kWord) return;
  put(file, 2 * kWord, size);
  put(file, size - kWord,
      Index(crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), size - kWord)));
}

/// Any exception but a refusal escapes, and ends the program.
template <class Work>
bool accepts(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

template <class T>
void expect_finite(const std::vector<T>& values, std::string_view promise) {
  expect(std::ranges::all_of(values, [](T value) { return std::isfinite(value); }), promise);
}

template <class T>
void use(const Network& f) {
  constexpr Index kPoints = 3;
  if (f.dim() * f.outputs() > 1000) return;
  std::vector<T> points(kPoints * f.dim()), values(kPoints * f.outputs());
  std::vector<T> gradients(values.size() * f.dim());
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = T(i) / 2;
  if (accepts([&] { f.evaluate<T>(points, values); })) expect_finite(values, "values are finite");
  if (accepts([&] { f.gradient<T>(points, gradients); }))
    expect_finite(gradients, "gradients are finite");
}

}  // namespace

void run_case(Choices& choose) {
  set_num_threads(1);
  std::string file = originals()[choose.between(0, std::ssize(originals()) - 1)];
  for (auto count = choose.among({1, 1, 1, 2, 3, 6}); count > 0; --count) damage(choose, file);
  if (!choose.one_in(16)) seal(file);
  std::optional<Network> f;
  tally(accepts([&] { f = Network::from_bytes(file); }));
  if (!f) return;
  const std::string again = f->to_bytes();
  expect(Network::from_bytes(again).to_bytes() == again, "a loaded network survives saving");
  use<float>(*f);
  use<double>(*f);
  accepts([&] { expect(!std::isnan(f->seminorm()), "the seminorm is a number"); });
  accepts([&] { f->merged(1e-10); });
}

}  // namespace fuzz
