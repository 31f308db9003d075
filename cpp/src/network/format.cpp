// The .kpn format of docs/network-format.md. Files that were ever written must keep opening, so a
// change takes a new version, and the reader keeps the old ones.

#include <bit>
#include <cstring>

#include "green/green.hpp"
#include "green/symbol.hpp"
#include "kplane/network.hpp"
#include "network/checksum.hpp"
#include "network/files.hpp"
#include "support/append.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

static_assert(std::endian::native == std::endian::little, "words are copied as they are");

constexpr std::string_view kSignature = "\x89KPN\r\n\x1a\n";
constexpr Index kVersion = 1;
constexpr Index kWord = 8;
constexpr Index kHeader = 3 * kWord;  // the signature, the version and the length

struct Writer {
  void integer(Index value) { bytes.append(reinterpret_cast<const char*>(&value), kWord); }
  void real(double value) { integer(std::bit_cast<Index>(value)); }

  void array(std::span<const double> values) {
    integer(std::ssize(values));
    append(bytes, reinterpret_cast<const char*>(values.data()), Index(values.size_bytes()));
  }

  void grid(LogGrid nodes) {
    integer(nodes.first_octave);
    integer(nodes.last_octave);
    integer(LogGrid::kPerOctave);
  }

  std::string bytes;
};

/// No count is trusted further than the bytes that remain.
struct Reader {
  Index integer() {
    require(std::ssize(bytes) >= kWord, "it ends inside a field");
    Index value = 0;
    std::memcpy(&value, bytes.data(), kWord);
    bytes.remove_prefix(kWord);
    return value;
  }

  Index integer(Index low, Index high, std::string_view name) {
    const Index value = integer();
    require(low <= value && value <= high, name, " is out of range: ", value);
    return value;
  }

  bool flag() { return integer(0, 1, "a flag") == 1; }
  Index dimension() { return integer(1, Index{1U << 31U}, "a dimension"); }

  double real() {
    const auto value = std::bit_cast<double>(integer());
    require(std::isfinite(value), "a number is not finite");
    return value;
  }

  std::vector<double> array(Index expected = -1) {
    const Index size = integer(0, std::ssize(bytes) / kWord - 1, "the length of an array");
    require(expected < 0 || size == expected, "an array has ", size, " values, not ", expected);
    std::vector<double> values;
    values.reserve(size);
    for (Index i = 0; i < size; ++i) {
      values.push_back(std::bit_cast<double>(integer()));
      cpu::look_now_and_then(i);
    }
    return values;
  }

  LogGrid grid() {
    const Index first = integer(-100, 99, "the first octave");
    const Index last = integer(first + 1, 100, "the last octave");
    integer(LogGrid::kPerOctave, LogGrid::kPerOctave, "the number of samples in an octave");
    return {int(first), int(last)};
  }

  std::string_view bytes;
};

// A radial operator's Green's function is saved beside its symbol, so that a network keeps its
// values whatever becomes of the quadrature.
void write_green(Writer& out, const Green& green) {
  const Operator& op = green.op();
  out.integer(Index(op.kind()));
  out.integer(green.rank());
  out.integer(green.normalized());
  if (op.kind() != Operator::Kind::radial) return out.real(op.order());
  out.integer(op.null_degree());
  out.grid(kFrequencies);
  out.array(op.samples());
  const auto& [constant, profile] = green.data().sampled;
  out.real(constant.sign);
  out.real(constant.log_magnitude);
  out.grid(profile.radii);
  out.array(profile.values);
  out.array(profile.slopes);
  out.real(profile.at_origin);
  out.integer(profile.fades);
}

Green read_green(Reader& in) {
  const auto kind = Operator::Kind(in.integer(1, 3, "the kind of operator"));
  const Index rank = in.dimension();
  const bool normalized = in.flag();
  if (kind == Operator::Kind::fractional_laplacian) {
    return {Operator::fractional_laplacian(in.real()), rank, normalized};
  }
  if (kind == Operator::Kind::bessel_potential) {
    return {Operator::bessel_potential(in.real()), rank, normalized};
  }
  const Index null_degree = in.integer();
  require(in.grid().first_octave == kFrequencies.first_octave, "the symbol has an unknown grid");
  const Operator op = Operator::radial(in.array(), null_degree);
  SampledGreen saved;
  saved.constant = {in.real(), in.real()};
  const LogGrid radii = in.grid();
  saved.profile = {radii, in.array(radii.size()), in.array(radii.size()), in.real(), in.flag()};
  require_finite(saved.profile.values, "the Green's function");
  require_finite(saved.profile.slopes, "the Green's function");
  return Green(std::make_shared<const Green::Data>(op, rank, normalized, std::move(saved)));
}

Network read_body(Reader in) {
  NetworkParts parts{{read_green(in), in.dimension(), {}, {}}, {}};
  const Index dim = parts.atoms.dim;
  parts.outputs = in.dimension();
  parts.output_axis = in.flag();
  parts.shift = in.array(dim);
  parts.scale = in.array(dim);
  parts.atoms.frames = in.array();
  parts.atoms.offsets = in.array();
  parts.weights = in.array();
  if (in.flag()) {
    // Braces evaluate in order.
    parts.polynomial =
        Polynomial{dim, in.integer(), parts.outputs, in.array(), in.array(dim), in.array(dim)};
  }
  require(in.bytes.empty(), "it has ", in.bytes.size(), " bytes after its last field");
  return Network(std::move(parts));
}

Network parse(std::string_view bytes, std::string_view name) {
  const Index size = std::ssize(bytes);
  require(size > 0, name, " is empty");
  require(kSignature.starts_with(bytes.substr(0, kWord)), name, " is not a kplane network");
  require(size >= kHeader + kWord, name, " is truncated: it has only ", size, " bytes");
  Reader header{bytes.substr(kWord)};
  const Index version = header.integer(), length = header.integer();
  require(size >= length, name, " is truncated: it has ", size, " of its ", length, " bytes");
  require(size == length, name, " is damaged: it has ", size, " bytes and should have ", length);
  require(Reader{bytes.substr(size - kWord)}.integer() == checksum(bytes.substr(0, size - kWord)),
          name, " is damaged: its checksum is wrong");
  require(version <= kVersion, name, " has format version ", version,
          ", from a newer kplane; this one reads up to version ", kVersion);
  try {
    require(version >= 1, "it has format version ", version);
    return read_body({bytes.substr(kHeader, size - kHeader - kWord)});
  } catch (const std::invalid_argument& error) {
    fail(name, " is not a valid network: ", error.what());
  }
}

}  // namespace

std::string Network::to_bytes() const {
  Writer file{std::string(kSignature)};
  file.integer(kVersion);
  file.integer(0);  // the length, once it is known
  write_green(file, green());
  // Enough for the rest, so that a large network is not copied as it grows.
  const Index terms = polynomial_ ? std::ssize(polynomial_->coefficients()) : 0;
  file.bytes.reserve(file.bytes.size() + kWord * (size() * (rank() * (dim() + 1) + outputs()) +
                                                  terms + 4 * dim() + 16));
  file.integer(dim());
  file.integer(outputs());
  file.integer(output_axis_);
  for (const auto values : {shift(), scale(), frames(), offsets(), weights()}) file.array(values);
  file.integer(polynomial_ != nullptr);
  if (polynomial_) {
    file.integer(polynomial_->degree());
    file.array(polynomial_->coefficients());
    file.array(polynomial_->centre());
    file.array(polynomial_->scale());
  }

  const Index length = std::ssize(file.bytes) + kWord;
  std::memcpy(&file.bytes[kHeader - kWord], &length, kWord);
  file.integer(checksum(file.bytes));
  return std::move(file.bytes);
}

Network Network::from_bytes(std::string_view bytes) { return parse(bytes, "the data"); }

void Network::save(const std::filesystem::path& path) const {
  write_file_atomically(path, to_bytes());
}

Network Network::load(const std::filesystem::path& path) {
  return parse(read_file(path, kSignature), "the file '" + path.string() + "'");
}

}  // namespace kplane
