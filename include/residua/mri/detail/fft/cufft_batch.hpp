// FFTs on the device.
#pragma once

#include <cufft.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cuda/stream_ref>
#include <optional>
#include <string_view>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/cuda_context.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

inline void check_cufft(cufftResult code, std::string_view action) {
  if (code == CUFFT_SUCCESS) return;
  if (code == CUFFT_ALLOC_FAILED) throw cuda_error(cudaErrorMemoryAllocation, action);
  check_cuda(cudaGetLastError(), action);
  throw error(joined(action, ": cuFFT reports error ", static_cast<int>(code)));
}

/// A plan that works in memory which it is lent, so that running it allocates nothing.
template <class Real>
class cufft_plan {
 public:
  cufft_plan(const box& grid, std::size_t batch) : cufft_plan() {
    const relaxed_capture relaxed;
    std::vector<long long> extents;  // Slowest first.
    for (int axis = box_axes - 1; axis >= 0; --axis)
      if (grid.spans(axis)) extents.push_back(static_cast<long long>(grid.extent[axis]));
    check_cufft(cufftSetAutoAllocation(handle_, 0), "planning an FFT");
    check_cufft(cufftMakePlanMany64(handle_, grid.rank(), extents.data(), nullptr, 1, 0, nullptr, 1, 0,
                                    std::same_as<Real, float> ? CUFFT_C2C : CUFFT_Z2Z,
                                    static_cast<long long>(batch), &work_bytes_),
                joined("planning ", batch, " FFTs of ", to_string(grid)));
  }
  cufft_plan(const cufft_plan&) = delete;
  cufft_plan& operator=(const cufft_plan&) = delete;
  ~cufft_plan() {
    const relaxed_capture relaxed;
    cufftDestroy(handle_);
  }

  [[nodiscard]] std::size_t work_bytes() const noexcept { return work_bytes_; }

  void work_in(std::byte* memory) const {
    if (work_bytes_ > 0) check_cufft(cufftSetWorkArea(handle_, memory), "giving cuFFT its work area");
  }

  void run(complex<Real>* grids, fft_sign sign, cuda::stream_ref stream) const {
    check_cufft(cufftSetStream(handle_, stream.get()), "setting cuFFT's stream");
    if constexpr (std::same_as<Real, float>) {
      auto* const data = reinterpret_cast<cufftComplex*>(grids);
      check_cufft(cufftExecC2C(handle_, data, data, static_cast<int>(sign)), "launching an FFT");
    } else {
      auto* const data = reinterpret_cast<cufftDoubleComplex*>(grids);
      check_cufft(cufftExecZ2Z(handle_, data, data, static_cast<int>(sign)), "launching an FFT");
    }
  }

 private:
  // Once this has run, the destructor frees the handle even if planning throws.
  cufft_plan() { check_cufft(cufftCreate(&handle_), "starting cuFFT"); }

  cufftHandle handle_{};
  std::size_t work_bytes_ = 0;
};

template <class Real>
class fft_batch<Real, cuda::stream_ref> {
 public:
  static constexpr const char* library = "cuFFT";

  fft_batch(const box& grid, std::size_t capacity, const call_side<cuda::stream_ref>& side)
      : cells_(grid.size()), capacity_(capacity), grids_(cells_ * capacity, side), one_(grid, 1) {
    if (capacity > 1) all_.emplace(grid, capacity);
    work_ = buffer<std::byte>(std::max(one_.work_bytes(), all_ ? all_->work_bytes() : 0), side);
    one_.work_in(work_.data());
    if (all_) all_->work_in(work_.data());
    // cuFFT heeds no gate, so it may transform grids that no kernel has written yet.
    cuda_memory::fill(grids_.data(), std::byte{0}, grids_.bytes(), side);
    cuda_memory::synchronize(side);
  }

  [[nodiscard]] complex<Real>* data() const noexcept { return grids_.data(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return grids_.bytes() + work_.bytes(); }

  void transform(std::size_t count, fft_sign sign, cuda::stream_ref stream) const {
    if (cells_ == 1) return;
    if (all_ && count == capacity_) {
      all_->run(data(), sign, stream);
    } else {
      for (std::size_t i = 0; i < count; ++i) one_.run(data() + i * cells_, sign, stream);
    }
  }

 private:
  std::size_t cells_;
  std::size_t capacity_;
  buffer<complex<Real>> grids_;
  cufft_plan<Real> one_;
  std::optional<cufft_plan<Real>> all_;
  buffer<std::byte> work_;
};

}  // namespace residua::detail
