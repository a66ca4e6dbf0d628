// The operations of the vector algebra, whichever side they run on.
#pragma once

#include <concepts>
#include <string_view>
#include <utility>

#include <residua/algebra/detail/element_functions.hpp>
#include <residua/algebra/detail/elementwise.hpp>
#include <residua/algebra/detail/operation.hpp>
#include <residua/core/number.hpp>

namespace residua {

/// What `host_algebra`, `device_algebra` and `algebra` have in common.
///
/// An operand is a dual vector, or a span or other contiguous range on the side that does the work. Outputs
/// come last and must have their size already. An element-wise output may be one of the inputs. A call whose
/// operands are refused throws `usage_error` and changes no value.
///
/// A reduction has two forms. One returns the result, and so waits for it. The other stores it in an operand
/// of one element, on the side that did the work, where it can be the factor `a` of a later call.
///
/// Unequal sizes, a partial overlap and an unwritten input are refused, and on the device a span of the host
/// or of another device. `host_algebra` cannot tell a device span from a host one. A span may start at any
/// element. Reductions over no elements are 0. `fill` and `copy` also take integers and plain structs.
template <class Placement>
class basic_algebra {
  template <class V>
  using element_t = detail::element_t<V>;
  template <class V>
  using magnitude_t = real_t<element_t<V>>;
  using output = detail::output;

 public:
  /// x[i] = value
  template <detail::operand X>
  void fill(X&& x, const element_t<X>& value) {
    map("fill", detail::element::constant<detail::native_element_t<X>>{detail::to_native(value)}, x);
  }

  /// y[i] = x[i]
  template <detail::operand X, detail::operand_of<element_t<X>> Y>
  void copy(const X& x, Y&& y) {
    map("copy", detail::element::identity{}, y, x);
  }

  /// x[i] *= a. The factor is a number or an operand of one element; it may be real where x is complex. A
  /// factor of 0 does not hide NaN.
  template <detail::numbers X, detail::factor_of<element_t<X>> A>
  void scale(const A& a, X&& x) {
    const auto action = [](auto& executor, auto xs, auto as) {
      detail::map_elements(executor, detail::element::scale{detail::as_scalar(as)}, xs, detail::as_input(xs));
    };
    detail::run(*this, {"scale", output::updated}, action, x, detail::factor_input<element_t<X>>("scale", a));
  }

  /// y[i] += a x[i], with a factor as for `scale`.
  template <detail::numbers X, detail::operand_of<element_t<X>> Y, detail::factor_of<element_t<X>> A>
  void axpy(const A& a, const X& x, Y&& y) {
    detail::require_equal_sizes("axpy", x, y);
    const auto action = [](auto& executor, auto ys, auto as, auto xs) {
      detail::map_elements(executor, detail::element::axpy{detail::as_scalar(as)}, ys, xs,
                           detail::as_input(ys));
    };
    detail::run(*this, {"axpy", output::updated}, action, y, detail::factor_input<element_t<X>>("axpy", a),
                x);
  }

  /// z[i] = x[i] y[i]. Either input may be real where z is complex.
  template <detail::numbers X, detail::numbers Y, detail::numbers Z>
  void multiply(const X& x, const Y& y, Z&& z) {
    map("multiply", detail::element::multiply<false>{}, z, x, y);
  }

  /// z[i] = conj(x[i]) y[i]
  template <detail::numbers X, detail::numbers Y, detail::numbers Z>
  void multiply_conjugate(const X& x, const Y& y, Z&& z) {
    map("multiply_conjugate", detail::element::multiply<true>{}, z, x, y);
  }

  /// z[i] = x[i] / y[i]
  template <detail::numbers X, detail::numbers Y, detail::numbers Z>
  void divide(const X& x, const Y& y, Z&& z) {
    map("divide", detail::element::divide{}, z, x, y);
  }

  /// y[i] = conj(x[i])
  template <detail::numbers X, detail::operand_of<element_t<X>> Y>
  void conjugate(const X& x, Y&& y) {
    map("conjugate", detail::element::conjugate{}, y, x);
  }

  /// y[i] = |x[i]|, for real y.
  template <detail::numbers X, detail::operand_of<magnitude_t<X>> Y>
  void abs(const X& x, Y&& y) {
    map("abs", detail::element::magnitude{}, y, x);
  }

  /// y[i] = Re x[i], for real y.
  template <detail::numbers X, detail::operand_of<magnitude_t<X>> Y>
  void real_part(const X& x, Y&& y) {
    map("real_part", detail::element::real_part{}, y, x);
  }

  /// y[i] = x[i] + 0i, for real x.
  template <detail::numbers X, detail::operand_of<complex<element_t<X>>> Y>
  void to_complex(const X& x, Y&& y) {
    map("to_complex", detail::element::identity{}, y, x);
  }

  /// out[i] = function(in[i]...), in one pass. The function must be callable on every side that the algebra
  /// may choose, and is given complex elements as `residua::complex`. If it throws on the host, a dual vector
  /// that was only an output is left with no values, and any other output is left partly updated.
  template <class Function, detail::operand Out, detail::operand... In>
  void transform(Function function, Out&& out, const In&... in) {
    map("transform", std::move(function), out, in...);
  }

  /// The sum of conj(x[i]) y[i]: the first operand is conjugated.
  template <detail::numbers X, detail::operand_of<element_t<X>> Y, detail::operand_of<element_t<X>> Result>
  void dot(const X& x, const Y& y, Result&& result) {
    const auto action = [](auto& executor, auto to, auto xs, auto ys) {
      executor.template dot<true>(xs, ys, to.data());
    };
    reduce("dot", action, result, x, y);
  }
  /// The same, returned.
  template <detail::numbers X, detail::operand_of<element_t<X>> Y>
  [[nodiscard]] element_t<X> dot(const X& x, const Y& y) {
    detail::returned<element_t<X>> result;
    dot(x, y, result);
    return result.value;
  }

  /// The sum of x[i] y[i].
  template <detail::numbers X, detail::operand_of<element_t<X>> Y, detail::operand_of<element_t<X>> Result>
  void dot_unconjugated(const X& x, const Y& y, Result&& result) {
    const auto action = [](auto& executor, auto to, auto xs, auto ys) {
      executor.template dot<false>(xs, ys, to.data());
    };
    reduce("dot_unconjugated", action, result, x, y);
  }
  /// The same, returned.
  template <detail::numbers X, detail::operand_of<element_t<X>> Y>
  [[nodiscard]] element_t<X> dot_unconjugated(const X& x, const Y& y) {
    detail::returned<element_t<X>> result;
    dot_unconjugated(x, y, result);
    return result.value;
  }

  /// The 2-norm. It is right even where the squares of the elements would overflow or underflow.
  template <detail::numbers X, detail::operand_of<magnitude_t<X>> Result>
  void norm(const X& x, Result&& result) {
    const auto action = [](auto& executor, auto to, auto xs) {
      if constexpr (std::same_as<magnitude_t<X>, float>) {  // The square of any float fits a double.
        detail::sum_elements(executor, detail::element::square{}, detail::element::square_root{}, to.data(),
                             xs);
      } else {
        executor.norm(xs, to.data());
      }
    };
    reduce("norm", action, result, x);
  }
  /// The same, returned.
  template <detail::numbers X>
  [[nodiscard]] magnitude_t<X> norm(const X& x) {
    detail::returned<magnitude_t<X>> result;
    norm(x, result);
    return result.value;
  }

  /// The sum of the elements, accumulated in double precision.
  template <detail::numbers X, detail::operand_of<element_t<X>> Result>
  void sum(const X& x, Result&& result) {
    const auto action = [](auto& executor, auto to, auto xs) {
      detail::sum_elements(executor, detail::element::identity{}, detail::element::identity{}, to.data(), xs);
    };
    reduce("sum", action, result, x);
  }
  /// The same, returned.
  template <detail::numbers X>
  [[nodiscard]] element_t<X> sum(const X& x) {
    detail::returned<element_t<X>> result;
    sum(x, result);
    return result.value;
  }

  /// Internal: calls `use(executor)` with the executor of the side that these operands select.
  template <class Use, class... Operands>
  void with_executor(Use use, const Operands&... operands) {
    placement_.with_executor(use, operands...);
  }

 protected:
  basic_algebra() = default;
  explicit basic_algebra(Placement placement) : placement_(std::move(placement)) {}

  [[nodiscard]] Placement& placement() noexcept { return placement_; }
  [[nodiscard]] const Placement& placement() const noexcept { return placement_; }

 private:
  template <class Function, class Out, class... In>
  void map(std::string_view name, Function function, Out& out, const In&... in) {
    detail::require_equal_sizes(name, in..., out);
    const auto action = [&](auto& executor, auto... spans) {
      detail::map_elements(executor, function, spans...);
    };
    detail::run(*this, {name, output::written}, action, out, in...);
  }

  template <class Action, class Result, class... In>
  void reduce(std::string_view name, Action action, Result& result, const In&... in) {
    detail::require_equal_sizes(name, in...);
    detail::require_size(name, "the result", 1, result);
    detail::run(*this, {name, output::separate}, action, result, in...);
  }

  Placement placement_;
};

}  // namespace residua
