// Maps and sums over the pixels of an image and their nearest neighbours, for every executor.
//
// A thread takes a strip: one vec along the first axis, through `Depth` layers of the last. It keeps the
// strip in registers, so those two axes cost few extra loads. The threads of a tile lie side by side along
// the middle axis, so its neighbours come from the first-level cache. Device memory sees each pixel about
// once.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include <residua/algebra/detail/element_functions.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/image/image_shape.hpp>

namespace residua::detail {

/// A pixel and its neighbours, on axes in no fixed order. A neighbour outside the image repeats the pixel.
template <class T, unsigned Axes>
struct neighbourhood {
  T centre;
  T before[Axes];
  T after[Axes];
};

/// An image without its axes of extent 1, which give no pixel a neighbour. A plane has layers and one row.
struct stencil_grid {
  std::size_t columns = 1;
  std::size_t rows = 1;
  std::size_t layers = 1;

  explicit stencil_grid(image_shape shape) {
    for (std::size_t axis = 0; axis < image_shape::axes; ++axis) {
      const std::size_t extent = shape.extent(axis);
      if (extent == 1) continue;
      if (columns == 1) {
        columns = extent;
      } else {
        rows = layers;
        layers = extent;
      }
    }
  }
};

struct strip_origin {
  std::size_t column;
  std::size_t row;
  std::size_t layer;
};

/// Partitions the strips of a grid among tiles. A tile is a box of threads whose sides are powers of two.
template <unsigned Threads, unsigned Axes, unsigned Width, unsigned Depth>
class strip_tiling {
 public:
  explicit strip_tiling(stencil_grid grid) {
    constexpr unsigned warp = 32;
    const std::size_t vecs = grid.columns / Width;
    const unsigned across = side(vecs, grid.rows > 1 ? std::min(Threads, warp) : Threads);
    const unsigned down = side(grid.rows, Threads / across);
    across_bits_ = static_cast<unsigned>(std::countr_zero(across));
    down_bits_ = static_cast<unsigned>(std::countr_zero(down));
    tiles_across_ = ceil_div<std::size_t>(vecs, across);
    tiles_down_ = ceil_div<std::size_t>(grid.rows, down);
    tiles_ =
        tiles_across_ * tiles_down_ * ceil_div<std::size_t>(grid.layers, Threads / (across * down) * Depth);
  }

  [[nodiscard]] std::size_t tiles() const { return tiles_; }

  /// Where a thread's strip starts, which may be outside the grid.
  [[nodiscard]] RESIDUA_HOST_DEVICE strip_origin origin(std::size_t tile, unsigned thread) const {
    const std::size_t line = Axes > 1 ? tile / tiles_across_ : 0;
    const std::size_t slab = Axes > 2 ? line / tiles_down_ : line;
    const unsigned plane_bits = across_bits_ + down_bits_;
    return {(((tile - line * tiles_across_) << across_bits_) + low_bits(thread, across_bits_)) * Width,
            ((line - slab * tiles_down_) << down_bits_) + low_bits(thread >> across_bits_, down_bits_),
            (slab * (Threads >> plane_bits) + (thread >> plane_bits)) * Depth};
  }

 private:
  static unsigned side(std::size_t extent, unsigned limit) {
    return std::bit_ceil(static_cast<unsigned>(std::min<std::size_t>(extent, limit)));
  }
  RESIDUA_HOST_DEVICE static unsigned low_bits(unsigned value, unsigned bits) {
    return value & ((1U << bits) - 1);
  }

  unsigned across_bits_;
  unsigned down_bits_;
  std::size_t tiles_across_;
  std::size_t tiles_down_;
  std::size_t tiles_;
};

/// A strip of one image with its neighbours. Addresses are clamped to the image, so no load is conditional,
/// and the compiler drops those that a function does not use.
template <class T, unsigned Axes, unsigned Width, unsigned Depth>
class strip {
 public:
  RESIDUA_HOST_DEVICE strip(const T* image, const stencil_grid& grid, const strip_origin& at) {
    const std::size_t plane = grid.columns * grid.rows;
    const std::size_t to_left = at.column > 0 ? 1 : 0;
    const std::size_t to_right = at.column + Width < grid.columns ? Width : Width - 1;
    const std::size_t to_north = at.row > 0 ? grid.columns : 0;
    const std::size_t to_south = at.row + 1 < grid.rows ? grid.columns : 0;

    const T* layer = image + at.layer * plane + at.row * grid.columns + at.column;
    if constexpr (Axes > 1) spine_[0] = load<Width>(layer - (at.layer > 0 ? plane : 0));
    RESIDUA_UNROLL
    for (unsigned k = 0; k < Depth; ++k) {
      spine_[k + 1] = load<Width>(layer);
      left_[k] = load_one(layer - to_left);
      right_[k] = load_one(layer + to_right);
      if constexpr (Axes > 2) {
        north_[k] = load<Width>(layer - to_north);
        south_[k] = load<Width>(layer + to_south);
      }
      if (at.layer + k + 1 < grid.layers) layer += plane;
    }
    if constexpr (Axes > 1) spine_[Depth + 1] = load<Width>(layer);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE neighbourhood<T, Axes> around(unsigned k, unsigned lane) const {
    const T* centres = spine_[k + 1].element;
    neighbourhood<T, Axes> pixel;
    pixel.centre = centres[lane];
    pixel.before[0] = lane > 0 ? centres[lane - 1] : left_[k];
    pixel.after[0] = lane + 1 < Width ? centres[lane + 1] : right_[k];
    if constexpr (Axes > 1) {
      pixel.before[1] = spine_[k].element[lane];
      pixel.after[1] = spine_[k + 2].element[lane];
    }
    if constexpr (Axes > 2) {
      pixel.before[2] = north_[k].element[lane];
      pixel.after[2] = south_[k].element[lane];
    }
    return pixel;
  }

 private:
  vec<T, Width> spine_[Depth + 2];
  vec<T, Width> north_[Depth];
  vec<T, Width> south_[Depth];
  T left_[Depth];
  T right_[Depth];
};

/// Applies `function` to the neighbourhoods of a strip. Given an output it stores the results; otherwise it
/// returns their sum.
template <unsigned Threads, unsigned Axes, unsigned Width, unsigned Depth, class Function>
struct stencil_task {
  stencil_grid grid;
  Function function;
  strip_tiling<Threads, Axes, Width, Depth> layout{grid};

  template <class T>
  RESIDUA_HOST_DEVICE void operator()(std::size_t tile, unsigned thread, T* out, const T* in) const {
    const strip_origin at = layout.origin(tile, thread);
    if (!inside(at)) return;
    const strip<T, Axes, Width, Depth> pixels(in, grid, at);
    const std::size_t plane = grid.columns * grid.rows;
    out += at.layer * plane + at.row * grid.columns + at.column;
    RESIDUA_UNROLL
    for (unsigned k = 0; k < Depth; ++k) {
      vec<T, Width> results;
      RESIDUA_UNROLL
      for (unsigned lane = 0; lane < Width; ++lane) results.element[lane] = function(pixels.around(k, lane));
      if (at.layer + k < grid.layers) store(out + k * plane, results);
    }
  }

  template <class... T>
  RESIDUA_HOST_DEVICE double operator()(std::size_t tile, unsigned thread, const T*... in) const {
    const strip_origin at = layout.origin(tile, thread);
    return inside(at) ? sum(at, strip<T, Axes, Width, Depth>(in, grid, at)...) : 0;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool inside(const strip_origin& at) const {
    return at.column < grid.columns && at.row < grid.rows && at.layer < grid.layers;
  }

  template <class... Strips>
  [[nodiscard]] RESIDUA_HOST_DEVICE double sum(const strip_origin& at, const Strips&... pixels) const {
    double total = 0;
    RESIDUA_UNROLL
    for (unsigned k = 0; k < Depth; ++k) {
      auto layer_sum = function(pixels.around(k, 0)...);
      RESIDUA_UNROLL
      for (unsigned lane = 1; lane < Width; ++lane) layer_sum += function(pixels.around(k, lane)...);
      if (at.layer + k < grid.layers) total += layer_sum;
    }
    return total;
  }
};

/// Calls `run(task)` with the task for the grid's number of axes. A deeper strip shares more loads, but takes
/// more registers and so leaves fewer threads running; these depths were chosen by timing on an H100.
template <unsigned Threads, unsigned Width, std::size_t VecBytes, class Function, class Run>
void with_task_of_width(stencil_grid grid, Function function, Run run) {
  constexpr unsigned volume_depth = std::max<unsigned>(3, 32 / VecBytes);
  constexpr unsigned plane_depth = std::min<unsigned>(8, 64 / VecBytes);
  if (grid.rows > 1) {
    run(stencil_task<Threads, 3, Width, volume_depth, Function>{grid, function});
  } else if (grid.layers > 1) {
    run(stencil_task<Threads, 2, Width, plane_depth, Function>{grid, function});
  } else {
    run(stencil_task<Threads, 1, Width, 1, Function>{grid, function});
  }
}

/// Takes vecs where a tile has threads to load them side by side, and every row starts on a vec's boundary.
template <class Executor, class Function, class Run, class... T>
void with_stencil_task(image_shape shape, Function function, Run run, const T*... images) {
  constexpr unsigned width = Executor::threads > 1 ? widest_vec<T...>() : 1;
  constexpr std::size_t pixel_bytes = std::max({sizeof(T)...});
  const stencil_grid grid(shape);
  if (grid.columns % width == 0 && aligned_for_vecs<width>(images...)) {
    with_task_of_width<Executor::threads, width, width * pixel_bytes>(grid, function, run);
  } else {
    with_task_of_width<Executor::threads, 1, pixel_bytes>(grid, function, run);
  }
}

/// out[i] = function(the neighbourhood of pixel i of `in`)
template <class Executor, class Function, class T>
void map_stencil(Executor& executor, image_shape shape, Function function, T* out, const T* in) {
  const auto run = [&](const auto& task) { executor.for_each(task.layout.tiles(), task, out, in); };
  with_stencil_task<Executor>(shape, function, run, out, in);
}

/// *result = factor * sum of function(the neighbourhoods of pixel i of each image)
template <class Executor, class Function, class Real, class... T>
void sum_stencil(Executor& executor, image_shape shape, Function function, double factor, Real* result,
                 const T*... in) {
  const auto run = [&](const auto& task) {
    executor.sum(task.layout.tiles(), element::scale<double>{{factor}}, result, task, in...);
  };
  with_stencil_task<Executor>(shape, function, run, in...);
}

}  // namespace residua::detail
