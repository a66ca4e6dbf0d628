// The exceptions that host calls throw, in every build type. Numerical trouble is a status instead.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace residua {

/// The base of everything residua throws.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call broke its contract. Nothing was changed.
class usage_error : public error {
 public:
  using error::error;
};

/// The CUDA runtime refused a call.
class cuda_error : public error {
 public:
  /// The message is `action`, followed by the runtime's description and name of the code.
  cuda_error(cudaError_t code, std::string_view action)
      : error(std::string(action) + ": " + cudaGetErrorString(code) + " (" + cudaGetErrorName(code) + ")"),
        code_(code) {}

  /// What the runtime returned.
  [[nodiscard]] cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

/// Throws `cuda_error` unless `code` is success. `action` says what was tried, as in "allocating 8 bytes".
inline void check_cuda(cudaError_t code, std::string_view action) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // Left in place, the failure would be blamed on the caller's next launch.
  throw cuda_error(code, action);
}

}  // namespace residua
