#include "network/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "cpu/parallel.hpp"
#include "support/errors.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPiece = 10'000'000;  // bytes between two looks for an interruption

[[noreturn]] void refuse(const fs::path& path, int code) {
  throw fs::filesystem_error("cannot use the file", path, {code, std::generic_category()});
}

/// Opening a pipe could block for ever, and renaming over a device would replace it.
void require_ordinary(const fs::path& path, fs::file_status status) {
  if (fs::is_directory(status)) refuse(path, EISDIR);
  require(!fs::is_other(status), "path must be a regular file, which ", path, " is not");
}

class File {
 public:
  /// Errors speak of `name`.
  File(const fs::path& path, int flags, fs::path name)
      : name_(std::move(name)), descriptor_(::open(path.c_str(), flags, 0666)) {
    if (descriptor_ < 0) refuse(name_, errno);
  }
  ~File() { ::close(descriptor_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  /// Appends to `bytes` until it has this size or the file ends.
  void read_up_to(std::string& bytes, std::size_t size) const {
    bytes.reserve(size);
    for (std::size_t done = bytes.size(); done < size; cpu::look_for_interruption()) {
      bytes.resize(std::min(size, done + kPiece));
      const ssize_t count = ::read(descriptor_, &bytes[done], bytes.size() - done);
      bytes.resize(done += transferred(count));
      if (count == 0) break;
    }
  }

  void write_durably(std::string_view bytes) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(
          transferred(::write(descriptor_, bytes.data(), std::min(bytes.size(), kPiece))));
      cpu::look_for_interruption();
    }
    if (::fsync(descriptor_) != 0) refuse(name_, errno);
  }

 private:
  std::size_t transferred(ssize_t count) const {
    if (count < 0 && errno != EINTR) refuse(name_, errno);
    return std::max<ssize_t>(count, 0);
  }

  fs::path name_;
  int descriptor_;
};

}  // namespace

std::string read_file(const fs::path& path, std::string_view signature) {
  require_ordinary(path, fs::status(path));
  const File file(path, O_RDONLY | O_CLOEXEC, path);
  std::string bytes;
  file.read_up_to(bytes, signature.size());
  if (bytes != signature) return bytes;
  // To the end of the open file, since the path may by now lead to a newer one.
  for (std::size_t size = fs::file_size(path) + 1;; size *= 2) {
    require_memory(3 * double(size), "the file");
    file.read_up_to(bytes, size);
    if (bytes.size() < size) return bytes;
  }
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  const fs::file_status existing = fs::status(path);
  require_ordinary(path, existing);
  // Links stay links, also those whose file has yet to be written. status() has refused a loop.
  fs::path target = path;
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  std::random_device random;
  const fs::path temporary =
      target.parent_path() / (".kplane-" + std::to_string(random()) + std::to_string(random()));
  const File file(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, path);
  try {
    if (fs::exists(existing)) fs::permissions(temporary, existing.permissions());
    file.write_durably(bytes);
    if (::rename(temporary.c_str(), target.c_str()) != 0) refuse(path, errno);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace kplane
