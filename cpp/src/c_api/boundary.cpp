#include "c_api/boundary.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <new>

namespace kplane::c_api {
namespace {

static_assert(KPLANE_MAX_AXES == kMaxAxes);

// Of a fixed size, since the failure to report may be one to allocate.
constinit thread_local char last_error[1024] = "";

kplane_status report(kplane_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

kplane_options checked(const kplane_options& options) {
  require(options.place >= KPLANE_HOST && options.place <= KPLANE_STAGED,
          "place must be KPLANE_HOST, KPLANE_DEVICE or KPLANE_STAGED, got ", options.place);
  require(options.place == KPLANE_HOST || options.device >= 0, "device must not be negative, got ",
          options.device);
  require(!options.executor || (options.executor->run && options.executor->threads >= 1),
          "an executor must have a function to run, and at least one thread");
  return options;
}

kplane_array flat(const void* data, int type, Index count) {
  return {const_cast<void*>(data), type, 1, {count}, {}};
}

}  // namespace

kplane_status current_status() noexcept {
  try {
    throw;
  } catch (const TooLarge& error) {
    return report(KPLANE_TOO_LARGE, error.what());
  } catch (const std::invalid_argument& error) {
    return report(KPLANE_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return report(KPLANE_TOO_LARGE, "out of memory");
  } catch (const DeviceError& error) {
    return report(KPLANE_DEVICE_ERROR, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return report(KPLANE_FILE_ERROR, error.what());
  } catch (const std::exception& error) {
    return report(KPLANE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(KPLANE_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

Options::Options(const kplane_options* options)
    : options_(options ? checked(*options) : kplane_options{}),
      scope_(options_.workspace ? &options_.workspace->value : nullptr,
             options_.executor ? this : nullptr) {}

RunOptions Options::run_options() const {
  const Placement where{options_.place == KPLANE_HOST ? -1 : options_.device, options_.stream,
                        options_.place == KPLANE_STAGED};
  return {options_.skip_finite_check == 0, where};
}

Layout layout_of(const kplane_array& array, int type, std::string_view name) {
  require(array.type == KPLANE_FLOAT32 || array.type == KPLANE_FLOAT64, name,
          " must have the type KPLANE_FLOAT32 or KPLANE_FLOAT64, got ", array.type);
  require(array.type == type, name, " must be ", type == KPLANE_FLOAT32 ? "float32" : "float64",
          " in this call");
  require(array.axes >= 1 && array.axes <= kMaxAxes, name, " must have from 1 to ", kMaxAxes,
          " axes, got ", array.axes);
  const std::span shape(array.shape, array.axes), strides(array.strides, array.axes);
  return std::ranges::count(strides, 0) == array.axes ? Layout::row_major(shape)
                                                      : Layout::strided(shape, strides);
}

}  // namespace kplane::c_api

using namespace kplane::c_api;

const char* kplane_version() { return kplane::version(); }

const char* kplane_last_error() { return last_error; }

kplane_status kplane_set_num_threads(int64_t count) {
  return guarded([&] { kplane::set_num_threads(count); });
}

int kplane_get_num_threads() { return kplane::get_num_threads(); }

kplane_array kplane_floats(const float* data, int64_t count) {
  return flat(data, KPLANE_FLOAT32, count);
}

kplane_array kplane_doubles(const double* data, int64_t count) {
  return flat(data, KPLANE_FLOAT64, count);
}

kplane_status kplane_workspace_create(kplane_workspace** workspace) {
  return create(workspace, nullptr, [] { return kplane::Workspace(); });
}

void kplane_workspace_destroy(kplane_workspace* workspace) { delete workspace; }
