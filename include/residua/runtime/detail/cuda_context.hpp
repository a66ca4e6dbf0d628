// What an owner of CUDA objects must know about the process around it: resets, captures and shutdown.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cuda/stream_ref>
#include <mutex>

#include <residua/runtime/error.hpp>

namespace residua::detail {

/// Drops the result of a clean-up call, which fails harmlessly once the runtime has been unloaded.
inline void discard(cudaError_t code) noexcept {
  if (code != cudaSuccess) cudaGetLastError();
}

/// Runs clean-up that has nobody to report to, and says whether it succeeded. A fault of the device is
/// sticky, so the next call that can throw still reports it.
template <class Action>
bool attempt(Action action) noexcept {
  try {
    action();
    return true;
  } catch (...) {
    return false;
  }
}

/// For a call that does not use the stream itself. Asking fails for the legacy default stream while a
/// blocking stream captures, and that stream never captures.
template <class Memory>
bool known_to_capture(cuda::stream_ref stream) noexcept {
  bool capturing = false;
  attempt([&] { capturing = Memory::is_capturing(stream); });
  return capturing;
}

/// Makes a device current until the end of the scope.
template <class Memory>
class device_scope {
 public:
  explicit device_scope(int device) : previous_(Memory::current_device()), switched_(device != previous_) {
    if (switched_) Memory::select_device(device);
  }
  ~device_scope() {
    if (switched_) attempt([this] { Memory::select_device(previous_); });
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  int previous_;
  bool switched_;
};

/// While any stream captures in the default mode, CUDA bars allocation and waiting on all other streams too,
/// and invalidates the capture. This lifts the bar for calls that are known not to involve the capture.
class relaxed_capture {
 public:
  relaxed_capture() noexcept { discard(cudaThreadExchangeStreamCaptureMode(&other_mode_)); }
  ~relaxed_capture() { discard(cudaThreadExchangeStreamCaptureMode(&other_mode_)); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

 private:
  cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
};

/// A wait for the whole device invalidates every open capture, in any thread and any mode. So those waits and
/// the captures that the library begins itself take turns. The mutex is never destroyed, as static vectors
/// need it.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> capture_turn() {
  static auto* const turns = new std::recursive_mutex;
  return std::unique_lock(*turns);
}

/// A driver function as of CUDA 12.0, found through the runtime so that nothing links against the driver.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  check_cuda(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault), name);
#else
  check_cuda(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), name);
#endif
  if (address == nullptr) throw cuda_error(cudaErrorInsufficientDriver, name);
  return reinterpret_cast<Function*>(address);
}

/// One life of a CUDA context. `cudaDeviceReset` keeps the handle and changes the id. It leaves every event
/// dangling, and a call on a dangling event may crash, so the reset has to be noticed first.
struct cuda_context {
  CUcontext handle = nullptr;
  unsigned long long id = 0;

  static cuda_context current() {
    static auto* const get_handle = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    static auto* const get_id = driver_function<decltype(cuCtxGetId)>("cuCtxGetId");
    cuda_context found;
    const auto look = [&] {
      return get_handle(&found.handle) == CUDA_SUCCESS && get_id(found.handle, &found.id) == CUDA_SUCCESS;
    };
    if (look()) return found;

    // A new thread, like one that has just reset the device, has no context until it selects a device.
    int device = 0;
    check_cuda(cudaGetDevice(&device), "looking for a CUDA device");
    check_cuda(cudaSetDevice(device), "starting a CUDA context");
    if (!look()) throw cuda_error(cudaErrorDeviceUninitialized, "identifying the CUDA context");
    return found;
  }

  [[nodiscard]] bool replaces(const cuda_context& earlier) const noexcept {
    return handle == earlier.handle && id != earlier.id;
  }
};

}  // namespace residua::detail
