// The exceptions that host calls throw, in every build type. Numerical trouble is a status instead.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace residua {
namespace detail {

/// The CUDA version of the oldest driver that serves this build, as in 12040 for 12.4. Programs need the
/// conditional nodes of 12.4, and a toolkit needs a driver of its own major version.
inline constexpr int oldest_driver = CUDART_VERSION < 13000 ? 12040 : CUDART_VERSION / 1000 * 1000;

/// The newest CUDA version that the driver supports, or 0 where there is no driver.
inline int driver_version() noexcept {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

/// The driver that is needed, if the age of the one that is installed can explain the failure `code`.
inline std::optional<std::string> old_driver_advice(cudaError_t code, int installed) {
  const bool needs_toolkits_own = installed >= oldest_driver && (code == cudaErrorCallRequiresNewerDriver ||
                                                                 code == cudaErrorUnsupportedPtxVersion);
  const int needed = needs_toolkits_own ? CUDART_VERSION : oldest_driver;
  if (installed == 0 || installed >= needed) return std::nullopt;
  const auto name = [](int version) {
    return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  };
  std::string wanted = name(needed);
  if (needed == 12040) wanted += " (release 550)";
  if (needed == 13000) wanted += " (release 580)";
  return "NVIDIA driver is too old: it is for " + name(installed) + ", and this program needs one for " +
         wanted + " or later";
}

/// The runtime gives one code and one text for a missing driver and an old one, and names no version.
inline std::string describe_failure(cudaError_t code, int driver) {
  const bool missing = code == cudaErrorInsufficientDriver && driver == 0;
  const auto advice = old_driver_advice(code, driver);
  return std::string(missing ? "no NVIDIA driver is installed" : cudaGetErrorString(code)) + " (" +
         cudaGetErrorName(code) + ")" + (advice ? "; the " + *advice : "");
}

}  // namespace detail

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

/// A call on the CPU was ended by `on_host::cancel`. What it wrote is no answer, and kept factors are lost.
/// The solver can be called again.
class cancelled : public error {
 public:
  cancelled() : error("the solve was cancelled") {}
};

/// The CUDA runtime refused a call.
class cuda_error : public error {
 public:
  /// The message is `action`, followed by a description and the name of the code. If the driver is too old,
  /// it also names the one that is needed.
  cuda_error(cudaError_t code, std::string_view action)
      : error(std::string(action) + ": " + detail::describe_failure(code, detail::driver_version())),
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
