// First differences along one axis of an image, and their adjoint.
#pragma once

#include <cstddef>
#include <string_view>

#include <residua/algebra/detail/operation.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/image/image_shape.hpp>

namespace residua {
namespace detail {

/// The position along the axis repeats every `period` elements, and rises by one every `stride` of them.
template <unsigned Threads, bool Adjoint>
struct difference_task {
  static constexpr unsigned per_thread = 8;
  static constexpr std::size_t tile_size = std::size_t{Threads} * per_thread;

  std::size_t pixels;
  std::size_t stride;
  std::size_t period;
  std::size_t phase_step = Threads % period;  // Spares each of a thread's later pixels a division.

  /// Element `i` of the result, where `phase` is i mod period.
  template <class T>
  RESIDUA_HOST_DEVICE T row(const T* in, std::size_t i, std::size_t phase) const {
    const bool first_face = phase < stride;
    if constexpr (Adjoint) {
      // The rows of C on the first face are zero, so v[i] has no part in the result there.
      const bool last_face = phase >= period - stride;
      return (first_face ? T{} : load_one(in + i)) - (last_face ? T{} : load_one(in + i + stride));
    } else {
      return (first_face ? T{} : load_one(in + i)) - (first_face ? T{} : load_one(in + i - stride));
    }
  }

  template <class T>
  RESIDUA_HOST_DEVICE void operator()(std::size_t tile, unsigned thread, T* out, const T* in) const {
    const std::size_t first = tile * tile_size + thread;
    std::size_t phase = first % period;
    const auto next_row = [&](std::size_t i) {
      const T value = row(in, i, phase);
      phase += phase_step;
      if (phase >= period) phase -= period;
      return value;
    };

    if ((tile + 1) * tile_size > pixels) {
      RESIDUA_UNROLL_BY(1)
      for (std::size_t i = first; i < pixels; i += Threads) store_one(out + i, next_row(i));
      return;
    }
    T results[per_thread];
    RESIDUA_UNROLL
    for (std::size_t k = 0; k < per_thread; ++k) results[k] = next_row(first + k * Threads);
    RESIDUA_UNROLL
    for (std::size_t k = 0; k < per_thread; ++k) store_one(out + first + k * Threads, results[k]);
  }
};

}  // namespace detail

/// The square matrix C of backward differences along one axis. With n the position of pixel i on that axis, N
/// its extent and o its stride:
///
///     (C x)[i]   = n > 0 ? x[i] - x[i - o] : 0
///     (C^H v)[i] = (n > 0 ? v[i] : 0) - (n < N - 1 ? v[i + o] : 0)
///
/// Nothing wraps. The work is done by `ops`, which is any of the algebras, under its rules for operands; the
/// output must not be the input.
class finite_difference {
 public:
  /// Throws `usage_error` unless `axis` is 0, 1 or 2.
  finite_difference(image_shape shape, std::size_t axis)
      : pixels_(shape.pixels()), stride_(shape.stride(axis)), period_(stride_ * shape.extent(axis)) {}

  /// y = C x
  template <class Algebra, detail::numbers X, detail::operand_of<detail::element_t<X>> Y>
  void apply(Algebra&& ops, const X& x, Y&& y) const {
    multiply<false>(ops, "finite_difference::apply", x, y);
  }

  /// y = C^H v
  template <class Algebra, detail::numbers V, detail::operand_of<detail::element_t<V>> Y>
  void apply_adjoint(Algebra&& ops, const V& v, Y&& y) const {
    multiply<true>(ops, "finite_difference::apply_adjoint", v, y);
  }

 private:
  template <bool Adjoint, class Algebra, class In, class Out>
  void multiply(Algebra& ops, std::string_view name, const In& in, Out& out) const {
    detail::require_size(name, "an image", pixels_, in, out);
    const auto action = [this]<class Executor>(Executor& executor, auto to, auto from) {
      if (pixels_ == 0) return;
      const detail::difference_task<Executor::threads, Adjoint> task{pixels_, stride_, period_};
      executor.for_each(detail::ceil_div<std::size_t>(pixels_, task.tile_size), task, to.data(), from.data());
    };
    detail::run(ops, {name, detail::output::separate}, action, out, in);
  }

  std::size_t pixels_;
  std::size_t stride_;
  std::size_t period_;
};

}  // namespace residua
