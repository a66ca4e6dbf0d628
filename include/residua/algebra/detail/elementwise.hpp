// Element-wise maps and sums, written once for every executor.
//
// An executor runs a task on tiles, with `Executor::threads` threads per tile: a block's worth on the device,
// and one on the host. The threads of a tile never communicate.
//
//   executor.for_each(tiles, task, arrays...)             calls task(tile, thread, arrays...)
//   executor.sum(tiles, finish, result, task, arrays...)  stores finish(the sum of what those calls return)
#pragma once

#include <cstddef>
#include <cuda/std/span>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>

namespace residua::detail {

template <class Out, int Width, class Function, class... In>
RESIDUA_HOST_DEVICE vec<Out, Width> map_lanes(const Function& function, const vec<In, Width>&... in) {
  vec<Out, Width> out;
  RESIDUA_UNROLL
  for (int lane = 0; lane < Width; ++lane) out.element[lane] = function(in.element[lane]...);
  return out;
}

/// How a tile of `Threads * Width * Vecs` elements is shared out. Neighbouring threads take neighbouring
/// vecs, and a thread issues all its loads before its first store, which keeps enough bytes in flight.
template <unsigned Threads, unsigned Width, unsigned Vecs>
struct tiling {
  static constexpr std::size_t tile_size = std::size_t{Threads} * Width * Vecs;

  std::size_t size;
  bool aligned;

  [[nodiscard]] std::size_t tiles() const { return ceil_div<std::size_t>(size, tile_size); }

  /// Calls `work.run<width, vecs>(first, arrays...)`, for vecs that lie `Threads * width` apart.
  template <class Work, class... Arrays>
  RESIDUA_HOST_DEVICE void visit(std::size_t tile, unsigned thread, Work& work, Arrays... arrays) const {
    const std::size_t first = tile * tile_size;
    if (first + tile_size > size) {
      RESIDUA_UNROLL_BY(1)
      for (std::size_t i = first + thread; i < size; i += Threads) work.template run<1, 1>(i, arrays...);
    } else if (aligned) {
      work.template run<Width, Vecs>(first + std::size_t{thread} * Width, arrays...);
    } else {
      work.template run<1, Width * Vecs>(first + thread, arrays...);
    }
  }
};

template <unsigned Threads, unsigned Width, class Function>
struct map_task {
  tiling<Threads, Width, 2> layout;
  Function function;

  template <class Out, class... In>
  RESIDUA_HOST_DEVICE void operator()(std::size_t tile, unsigned thread, Out* out, const In*... in) const {
    layout.visit(tile, thread, *this, out, in...);
  }

  template <unsigned Lanes, unsigned Count, class Out, class... In>
  RESIDUA_HOST_DEVICE void run(std::size_t first, Out* out, const In*... in) const {
    constexpr std::size_t step = std::size_t{Threads} * Lanes;
    vec<Out, Lanes> results[Count];
    RESIDUA_UNROLL
    for (unsigned k = 0; k < Count; ++k)
      results[k] = map_lanes<Out, Lanes>(function, load<Lanes>(in + first + k * step)...);
    RESIDUA_UNROLL
    for (unsigned k = 0; k < Count; ++k) store(out + first + k * step, results[k]);
  }
};

template <unsigned Threads, unsigned Width, class Function, class Term>
struct sum_task {
  tiling<Threads, Width, 4> layout;
  Function function;

  template <class... In>
  RESIDUA_HOST_DEVICE wide_t<Term> operator()(std::size_t tile, unsigned thread, const In*... in) const {
    accumulator sum{function};
    layout.visit(tile, thread, sum, in...);
    return sum.total;
  }

  struct accumulator {
    const Function& function;
    wide_t<Term> total{};

    template <unsigned Lanes, unsigned Count, class... In>
    RESIDUA_HOST_DEVICE void run(std::size_t first, const In*... in) {
      constexpr std::size_t step = std::size_t{Threads} * Lanes;
      RESIDUA_UNROLL
      for (unsigned k = 0; k < Count; ++k) {
        const auto terms = map_lanes<Term, Lanes>(function, load<Lanes>(in + first + k * step)...);
        RESIDUA_UNROLL
        for (unsigned lane = 0; lane < Lanes; ++lane) total += convert<wide_t<Term>>(terms.element[lane]);
      }
    }
  };
};

/// out[i] = function(in[i]...)
template <class Executor, class Function, class Out, class... In>
void map_elements(Executor& executor, Function function, cuda::std::span<Out> out,
                  cuda::std::span<const In>... in) {
  constexpr unsigned width = widest_vec<Out, In...>();
  const map_task<Executor::threads, width, Function> task{
      {out.size(), aligned_for_vecs<width>(out.data(), in.data()...)}, function};
  executor.for_each(task.layout.tiles(), task, out.data(), in.data()...);
}

/// *result = finish(sum of function(first[i], rest[i]...))
template <class Executor, class Function, class Finish, class Result, class First, class... Rest>
void sum_elements(Executor& executor, Function function, Finish finish, Result* result,
                  cuda::std::span<const First> first, cuda::std::span<const Rest>... rest) {
  constexpr unsigned width = widest_vec<First, Rest...>();
  const sum_task<Executor::threads, width, Function, decltype(function(first[0], rest[0]...))> task{
      {first.size(), aligned_for_vecs<width>(first.data(), rest.data()...)}, function};
  executor.sum(task.layout.tiles(), finish, result, task, first.data(), rest.data()...);
}

}  // namespace residua::detail
