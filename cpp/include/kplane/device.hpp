// Where a call runs. docs/gpu.md describes the CUDA back end.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "kplane/resources.hpp"
#include "kplane/runtime.hpp"
#include "kplane/view.hpp"

namespace kplane {

/// CUDA is not built in, lacks its driver or cuFFT, or has failed. Running out of device memory
/// throws TooLarge instead.
struct KPLANE_API DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The default is the CPU.
struct Placement {
  /// A CUDA device, or −1. The call's arrays are in its memory, and the call returns once its work
  /// is queued. Only `check_finite` makes it wait.
  int device = -1;
  /// A cudaStream_t of that device. Null is the legacy default stream.
  void* stream = nullptr;
  /// The arrays are in host memory instead, and pass through the device in pieces. The call returns
  /// when it is done, and `stream` is not used.
  bool staged = false;

  bool uses_device() const { return device >= 0; }
  bool arrays_on_device() const { return device >= 0 && !staged; }
};

/// How one call treats its arrays.
struct RunOptions {
  bool check_finite = true;  ///< refuse NaN and infinity
  Placement where{};
  Workspace* workspace = nullptr;
  Executor* executor = nullptr;
};

struct DeviceInfo {
  std::string name;
  int major = 0;  // of the compute capability
  int minor = 0;
  double memory = 0;  // in bytes
};

/// What was built, and what was found. Versions are 1000 · major + 10 · minor, or 0 for none.
struct CudaReport {
  int runtime_version = 0;
  int driver_version = 0;
  std::string architectures;
  std::vector<DeviceInfo> devices;
  std::string device_problem;  // why there are none
  std::string cufft;           // the library that was loaded, or why none was
};

KPLANE_API CudaReport cuda_report();

/// The CUDA device that this thread has chosen.
KPLANE_API int current_device();

/// Frees the working memory that calls keep on every device. Plans keep their own tables.
KPLANE_API void free_device_memory();

}  // namespace kplane
