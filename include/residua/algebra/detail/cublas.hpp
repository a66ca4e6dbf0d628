// The reductions of cuBLAS, over spans.
#pragma once

#include <cublas_v2.h>

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
#include <string>
#include <type_traits>

#include <residua/core/number.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

/// A cuBLAS handle. Results stay on the device, and no call allocates, so every call can be captured.
class cublas {
 public:
  cublas() {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "starting cuBLAS");
    handle_.reset(handle);
    check(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE), "setting cuBLAS's pointer mode");
  }

  /// The handle belongs to one life of one device, and a call from any other may crash.
  void require_own_device() const {
    const deleter& owner = handle_.get_deleter();
    require_current_device("algebra: it was made on", owner.device);
    if (cuda_memory::was_reset(owner.context))
      throw usage_error("algebra: its device has been reset; make a new one");
  }

  void bind(cuda::stream_ref stream, cuda::std::span<std::byte> workspace) {
    check(cublasSetStream(handle_.get(), stream.get()), "setting cuBLAS's stream");  // Drops the workspace.
    check(cublasSetWorkspace(handle_.get(), workspace.data(), workspace.size()),
          "setting cuBLAS's workspace");
  }

  template <bool ConjugateFirst, class T>
  void dot(cuda::std::span<const T> x, cuda::std::span<const T> y, T* result) {
    constexpr cudaDataType type = type_of<T>();
    const auto routine = ConjugateFirst && complex_number<T> ? cublasDotcEx_64 : cublasDotEx_64;
    check(routine(handle_.get(), std::ssize(x), x.data(), type, 1, y.data(), type, 1, result, type, type),
          "dot");
  }

  /// A complex vector has the norm of its parts.
  template <class T>
  void norm(cuda::std::span<const T> x, double* result) {
    const auto parts = static_cast<std::int64_t>(x.size_bytes() / sizeof(double));
    check(cublasDnrm2_64(handle_.get(), parts, reinterpret_cast<const double*>(x.data()), 1, result), "norm");
  }

 private:
  // After a device reset, or once the runtime is unloaded, the handle's resources are gone already.
  struct deleter : device_life {
    void operator()(cublasHandle_t handle) const noexcept {
      clean_up([handle] { cublasDestroy(handle); });
    }
  };

  template <class T>
  static constexpr cudaDataType type_of() {
    if constexpr (std::is_same_v<real_t<T>, float>) {
      return complex_number<T> ? CUDA_C_32F : CUDA_R_32F;
    } else {
      return complex_number<T> ? CUDA_C_64F : CUDA_R_64F;
    }
  }

  static void check(cublasStatus_t status, const char* action) {
    if (status != CUBLAS_STATUS_SUCCESS)
      throw error(std::string(action) + ": " + cublasGetStatusString(status) + " (" +
                  cublasGetStatusName(status) + ")");
  }

  std::unique_ptr<std::remove_pointer_t<cublasHandle_t>, deleter> handle_{nullptr, deleter{}};
};

}  // namespace residua::detail
