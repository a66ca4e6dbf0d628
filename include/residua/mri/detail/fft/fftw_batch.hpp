// FFTs of grids on the host, one axis after another.
#pragma once

#ifdef RESIDUA_WITH_FFTW

#include <cstddef>

#include <residua/core/number.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/fft/fftw_lines.hpp>
#include <residua/runtime/detail/buffer.hpp>

namespace residua::detail {

template <class Real>
class fft_batch<Real, host_t> {
 public:
  static constexpr const char* library = "FFTW";

  fft_batch(const box& grid, std::size_t capacity, const call_side<host_t>& side)
      : grid_(grid), capacity_(capacity), grids_(grid.size() * capacity, side), lines_(grid, side) {}

  [[nodiscard]] complex<Real>* data() const noexcept { return grids_.data(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return grids_.bytes() + lines_.bytes(); }
  /// Free between transforms.
  [[nodiscard]] const fftw_lines<Real>& lines() const noexcept { return lines_; }

  void transform(std::size_t count, fft_sign sign, host_t /*side*/) const {
    std::size_t stride = 1;
    for (int axis = 0; axis < box_axes; ++axis) {
      const std::size_t length = grid_.extent[axis];
      const std::size_t plane = length * stride;
      if (length > 1)
        lines_.transform(data(), {count * grid_.size() / plane, plane, stride, stride}, axis, length, length,
                         sign);
      stride = plane;
    }
  }

 private:
  box grid_;
  std::size_t capacity_;
  buffer<complex<Real>> grids_;
  fftw_lines<Real> lines_;
};

}  // namespace residua::detail

#endif
