// Makes a device current for the length of a call.
#pragma once

#include <cuda_runtime_api.h>

#include <residua/runtime/error.hpp>

namespace binding {

/// The device number of the CPU, for which no CUDA call is made.
inline constexpr int cpu = -1;

class device_scope {
 public:
  explicit device_scope(int device) {
    if (device == cpu) return;
    residua::check_cuda(cudaGetDevice(&previous_), "looking for a CUDA device");
    if (previous_ == device) previous_ = cpu;
    residua::check_cuda(cudaSetDevice(device), "selecting a device");
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() {
    if (previous_ != cpu) cudaSetDevice(previous_);
  }

 private:
  int previous_ = cpu;
};

}  // namespace binding
