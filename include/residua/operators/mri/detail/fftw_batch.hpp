// FFTs on the host. FFTW is under the GPL, so it is used only where RESIDUA_WITH_FFTW is defined.
#pragma once

#ifdef RESIDUA_WITH_FFTW

#include <fftw3.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>

#include <residua/core/detail/buffer.hpp>
#include <residua/core/error.hpp>
#include <residua/core/number.hpp>
#include <residua/operators/mri/detail/fft_batch.hpp>

namespace residua::detail {

/// FFTW may execute plans from many threads, but make or destroy them from only one at a time.
inline std::mutex fftw_planner_mutex;

template <class Real>
struct fftw_functions;

template <>
struct fftw_functions<float> {
  using element = fftwf_complex;
  using plan = fftwf_plan;
  static constexpr auto make = fftwf_plan_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};

template <>
struct fftw_functions<double> {
  using element = fftw_complex;
  using plan = fftw_plan;
  static constexpr auto make = fftw_plan_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

template <class Real>
class fft_batch<Real, host_t> {
 public:
  static constexpr const char* library = "FFTW";

  fft_batch(const box& grid, std::size_t capacity, host_t /*side*/)
      : cells_(grid.size()),
        capacity_(capacity),
        grids_(cells_ * capacity, backend::cpu),
        forward_(make_plan(grid, fft_sign::forward)),
        inverse_(make_plan(grid, fft_sign::inverse)) {}

  [[nodiscard]] complex<Real>* data() const noexcept { return grids_.data(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return grids_.bytes(); }

  void transform(std::size_t count, fft_sign sign, host_t /*side*/) const {
    const owned_plan& plan = sign == fft_sign::forward ? forward_ : inverse_;
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (count > 1)
#endif
    for (std::size_t i = 0; i < count; ++i) fftw::execute(plan.get(), grid_at(i), grid_at(i));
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

  [[nodiscard]] auto* grid_at(std::size_t i) const {
    return reinterpret_cast<typename fftw::element*>(grids_.data() + i * cells_);
  }

  // FFTW_ESTIMATE times nothing, so every run picks the same algorithm and gives the same bits.
  [[nodiscard]] owned_plan make_plan(const box& grid, fft_sign sign) const {
    constexpr std::size_t widest_vector = 64;
    const bool all_grids_aligned = cells_ * sizeof(complex<Real>) % widest_vector == 0;
    const auto extents = fft_extents<int>(grid);
    const std::scoped_lock lock(fftw_planner_mutex);
    auto* const plan = fftw::make(grid.rank(), extents.data(), grid_at(0), grid_at(0), static_cast<int>(sign),
                                  FFTW_ESTIMATE | (all_grids_aligned ? 0 : FFTW_UNALIGNED));
    if (plan == nullptr) throw error("FFTW has no plan for a grid of " + to_string(grid));
    return owned_plan(plan);
  }

  std::size_t cells_;
  std::size_t capacity_;
  buffer<complex<Real>> grids_;
  owned_plan forward_;
  owned_plan inverse_;
};

}  // namespace residua::detail

#endif
