// One-dimensional FFTs on the host. FFTW is under the GPL, so it is used only where RESIDUA_WITH_FFTW is
// defined.
//
// FFTW is given one line at a time, contiguous and out of place. Its estimated plans for anything else, such
// as columns where they lie, are up to four times slower.
#pragma once

#ifdef RESIDUA_WITH_FFTW

#include <fftw3.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/fft/prime_step.hpp>
#include <residua/mri/detail/host_tasks.hpp>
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

/// Both directions of one length. FFTW_ESTIMATE times nothing, so every run picks the same algorithm and
/// gives the same bits.
template <class Real>
class fftw_line {
 public:
  /// It may be run on any arrays that are as well aligned as these.
  fftw_line(std::size_t length, complex<Real>* from, complex<Real>* to)
      : forward_(make(length, from, to, fft_sign::forward)),
        inverse_(make(length, from, to, fft_sign::inverse)) {}

  /// It may overwrite `from`.
  void run(complex<Real>* from, complex<Real>* to, fft_sign sign) const {
    const direction& way = sign == fft_sign::forward ? forward_ : inverse_;
    if (way.first_step.radix() > 1) way.first_step.run(from, to);
    fftw::execute(way.rest.get(), native(from), native(to));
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

  struct direction {
    prime_step<Real> first_step;
    owned_plan rest;
  };

  static auto* native(complex<Real>* data) { return reinterpret_cast<typename fftw::element*>(data); }

  static direction make(std::size_t length, complex<Real>* from, complex<Real>* to, fft_sign sign) {
    direction way{{length, sign}, nullptr};
    const auto rows = static_cast<std::ptrdiff_t>(way.first_step.radix());
    const fftw_iodim64 along{static_cast<std::ptrdiff_t>(length) / rows, 1, rows};
    const fftw_iodim64 across{rows, along.n, 1};
    const std::scoped_lock lock(fftw_planner_mutex);
    way.rest.reset(
        fftw::make(1, &along, 1, &across, native(from), native(to), static_cast<int>(sign), FFTW_ESTIMATE));
    if (!way.rest) throw error(joined("FFTW has no plan for a length of ", length));
    return way;
  }

  direction forward_;
  direction inverse_;
};

/// Neighbouring columns are moved together, so that memory is used in whole cache lines.
inline constexpr std::size_t strip_width = 8;

/// The distance between stored lines. It keeps them aligned, and an odd multiple keeps them from colliding in
/// the cache.
constexpr std::size_t line_pitch(std::size_t length) {
  return (ceil_div<std::size_t>(length, strip_width) | 1U) * strip_width;
}

/// Up to `strip_width` neighbouring columns of an array.
template <class T>
struct column_strip {
  T* first;
  std::size_t width;
  std::size_t stride;  ///< Between the elements of a column.

  /// Calls `move(element of a column, the same element of its line)` for the first `length` of each.
  template <class Line, class Move>
  void pair_with(Line* lines, std::size_t pitch, std::size_t length, Move move) const {
    const auto walk = [length, lines, pitch, move, row = first, step = stride](auto columns) {
      for (std::size_t n = 0; n < length; ++n) {
        for (std::size_t column = 0; column < columns; ++column)
          move(row[n * step + column], lines[column * pitch + n]);
      }
    };
    // A constant width lets the compiler unroll.
    if (width == strip_width) {
      walk(std::integral_constant<std::size_t, strip_width>{});
    } else if (width == 1) {
      walk(std::integral_constant<std::size_t, 1>{});
    } else {
      walk(width);
    }
  }
};

/// The lines of an array along one axis: `planes` planes, each of `width` neighbouring columns.
struct column_layout {
  std::size_t planes;
  std::size_t plane_stride;
  std::size_t width;
  std::size_t stride;

  [[nodiscard]] std::size_t strips() const { return planes * ceil_div<std::size_t>(width, strip_width); }

  template <class T>
  [[nodiscard]] column_strip<T> strip(T* array, std::size_t index) const {
    const auto in_plane = ceil_div<std::size_t>(width, strip_width);
    const std::size_t column = index % in_plane * strip_width;
    return {array + index / in_plane * plane_stride + column, std::min(strip_width, width - column), stride};
  }
};

/// The transforms along each axis of a grid, and for each thread some lines to work in.
template <class Real>
class fftw_lines {
 public:
  /// One thread's memory: a strip's lines, and their transforms.
  struct workspace {
    complex<Real>* lines;
    complex<Real>* results;
    std::size_t pitch;

    /// The first `taken` elements of each column, and zeros up to `length`.
    void load(const column_strip<complex<Real>>& strip, std::size_t taken, std::size_t length) const {
      strip.pair_with(lines, pitch, taken, [](const auto& column, auto& line) { line = column; });
      for (std::size_t line = 0; line < strip.width; ++line)
        std::fill_n(lines + line * pitch + taken, length - taken, complex<Real>{});
    }
    void store(const complex<Real>* from, const column_strip<complex<Real>>& strip, std::size_t kept) const {
      strip.pair_with(from, pitch, kept, [](auto& column, const auto& line) { column = line; });
    }
  };

  fftw_lines(const box& grid, const call_side<host_t>& side)
      : grid_(grid),
        threads_(host_threads()),
        pitch_(line_pitch(std::max(grid.extent[1], grid.extent[2]))),
        bank_(std::max(strip_width * pitch_, line_pitch(grid.extent[0]))),  // Rows come one at a time.
        memory_(2 * bank_ * threads_, side) {
    for (const std::size_t length : grid.extent)
      plans_.emplace_back(length, memory_.data(), memory_.data() + bank_);
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return memory_.bytes(); }
  [[nodiscard]] const fftw_line<Real>& along(int axis) const {
    return plans_[static_cast<std::size_t>(axis)];
  }

  /// Calls `function(task, workspace)`, as `for_each_task`.
  template <class Function>
  void for_each(std::size_t tasks, std::size_t elements, const Function& function) const {
    for_each_task(tasks, elements, threads_, [&](std::size_t task, std::size_t thread) {
      complex<Real>* const own = memory_.data() + 2 * bank_ * thread;
      function(task, workspace{own, own + bank_, pitch_});
    });
  }

  /// Pads the first `taken` elements of each column, and replaces them by the first `kept` of the transform.
  void transform(complex<Real>* array, const column_layout& columns, int axis, std::size_t taken,
                 std::size_t kept, fft_sign sign) const {
    const std::size_t length = grid_.extent[axis];
    for_each(columns.strips(), columns.planes * columns.width * length,
             [&](std::size_t index, const workspace& work) {
               const auto strip = columns.strip(array, index);
               work.load(strip, taken, length);
               for (std::size_t line = 0; line < strip.width; ++line)
                 along(axis).run(work.lines + line * pitch_, work.results + line * pitch_, sign);
               work.store(work.results, strip, kept);
             });
  }

 private:
  box grid_;
  std::size_t threads_;
  std::size_t pitch_;
  std::size_t bank_;
  buffer<complex<Real>> memory_;
  std::vector<fftw_line<Real>> plans_;
};

}  // namespace residua::detail

#endif
