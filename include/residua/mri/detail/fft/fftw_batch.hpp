// FFTs on the host. FFTW is under the GPL, so it is used only where RESIDUA_WITH_FFTW is defined.
#pragma once

#ifdef RESIDUA_WITH_FFTW

#include <fftw3.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

/// FFTW may execute plans from many threads, but make or destroy them from only one at a time.
inline std::mutex fftw_planner_mutex;

template <class Real>
struct fftw_functions;

template <>
struct fftw_functions<float> {
  using element = fftwf_complex;
  using plan = fftwf_plan;
  static constexpr auto make = fftwf_plan_guru64_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};

template <>
struct fftw_functions<double> {
  using element = fftw_complex;
  using plan = fftw_plan;
  static constexpr auto make = fftw_plan_guru64_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

/// Both directions of `count` one-dimensional transforms. FFTW_ESTIMATE times nothing, so every run picks the
/// same algorithm and gives the same bits.
template <class Real>
class fftw_lines {
 public:
  struct layout {
    std::size_t length;
    std::size_t element_stride;
    std::size_t count;
    std::size_t line_stride;
  };

  /// `aligned` promises that it is run only on arrays as well aligned as these.
  fftw_lines(layout lines, complex<Real>* from, complex<Real>* to, bool aligned)
      : forward_(make(lines, from, to, fft_sign::forward, aligned)),
        inverse_(make(lines, from, to, fft_sign::inverse, aligned)) {}

  void run(complex<Real>* from, complex<Real>* to, fft_sign sign) const {
    fftw::execute((sign == fft_sign::forward ? forward_ : inverse_).get(), native(from), native(to));
  }

 private:
  using fftw = fftw_functions<Real>;

  struct destroy_plan {
    void operator()(typename fftw::plan plan) const {
      const std::scoped_lock lock(fftw_planner_mutex);
      fftw::destroy(plan);
    }
  };
  using owned_plan = std::unique_ptr<std::remove_pointer_t<typename fftw::plan>, destroy_plan>;

  static auto* native(complex<Real>* data) { return reinterpret_cast<typename fftw::element*>(data); }

  static fftw_iodim64 dimension(std::size_t extent, std::size_t stride) {
    return {static_cast<std::ptrdiff_t>(extent), static_cast<std::ptrdiff_t>(stride),
            static_cast<std::ptrdiff_t>(stride)};
  }

  static owned_plan make(layout lines, complex<Real>* from, complex<Real>* to, fft_sign sign, bool aligned) {
    const fftw_iodim64 along = dimension(lines.length, lines.element_stride);
    const fftw_iodim64 across = dimension(lines.count, lines.line_stride);
    const std::scoped_lock lock(fftw_planner_mutex);
    auto* const plan = fftw::make(1, &along, 1, &across, native(from), native(to), static_cast<int>(sign),
                                  FFTW_ESTIMATE | (aligned ? 0 : FFTW_UNALIGNED));
    if (plan == nullptr) throw error(joined("FFTW has no plan for a length of ", lines.length));
    return owned_plan(plan);
  }

  owned_plan forward_;
  owned_plan inverse_;
};

/// Transforms rows in place, and other axes in a copy of a few columns. An estimated plan for the whole grid
/// would walk its columns where they lie, and is several times slower once they collide in the cache.
template <class Real>
class fft_batch<Real, host_t> {
 public:
  static constexpr const char* library = "FFTW";

  fft_batch(const box& grid, std::size_t capacity, const call_side<host_t>& side)
      : cells_(grid.size()),
        capacity_(capacity),
        strip_size_(strip_width * std::max(grid.extent[1], grid.extent[2])),
        grids_(cells_ * capacity, side),
        strips_(2 * strip_size_ * capacity, side),
        rows_({grid.extent[0], 1, cells_ / grid.extent[0], grid.extent[0]}, data(), data(),
              cells_ % strip_width == 0) {
    std::uninitialized_fill_n(strips_.data(), strips_.size(), complex<Real>{});
    std::size_t stride = grid.extent[0];
    for (const std::size_t length : {grid.extent[1], grid.extent[2]}) {
      if (length > 1) {
        columns_.push_back({length, stride,
                            fftw_lines<Real>({length, strip_width, strip_width, 1}, strips_.data(),
                                             strips_.data() + strip_size_, true)});
      }
      stride *= length;
    }
  }

  [[nodiscard]] complex<Real>* data() const noexcept { return grids_.data(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return grids_.bytes() + strips_.bytes(); }

  void transform(std::size_t count, fft_sign sign, host_t /*side*/) const {
#ifdef _OPENMP
    constexpr std::size_t worth_threads = 32768;
#pragma omp parallel for schedule(static) if (count > 1 && count * cells_ >= worth_threads)
#endif
    for (std::size_t i = 0; i < count; ++i) {
      complex<Real>* const grid = data() + i * cells_;
      rows_.run(grid, grid, sign);
      for (const column_axis& axis : columns_)
        transform_along(axis, grid, strips_.data() + 2 * i * strip_size_, sign);
    }
  }

 private:
  /// A whole number of cache lines, and of the widest vectors.
  static constexpr std::size_t strip_width = 16;

  struct column_axis {
    std::size_t length;
    std::size_t stride;
    fftw_lines<Real> lines;
  };

  void transform_along(const column_axis& axis, complex<Real>* grid, complex<Real>* strip,
                       fft_sign sign) const {
    complex<Real>* const result = strip + strip_size_;
    for (complex<Real>* plane = grid; plane != grid + cells_; plane += axis.length * axis.stride) {
      for (std::size_t first = 0; first < axis.stride; first += strip_width) {
        const std::size_t bytes = std::min(strip_width, axis.stride - first) * sizeof(complex<Real>);
        for (std::size_t n = 0; n < axis.length; ++n)
          std::memcpy(strip + n * strip_width, plane + first + n * axis.stride, bytes);
        axis.lines.run(strip, result, sign);
        for (std::size_t n = 0; n < axis.length; ++n)
          std::memcpy(plane + first + n * axis.stride, result + n * strip_width, bytes);
      }
    }
  }

  std::size_t cells_;
  std::size_t capacity_;
  std::size_t strip_size_;
  buffer<complex<Real>> grids_;
  buffer<complex<Real>> strips_;  ///< Two for each grid.
  fftw_lines<Real> rows_;
  std::vector<column_axis> columns_;
};

}  // namespace residua::detail

#endif
