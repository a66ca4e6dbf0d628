// The misuses of a solver that the compiler can see. Each ends in one assertion, and causes no further error.
#pragma once

#include <exception>
#include <type_traits>

#include <residua/program/operator.hpp>
#include <residua/solvers/no_preconditioner.hpp>
#include <residua/vector/detail/operands.hpp>

namespace residua::detail {

template <class Operator, class T>
concept operator_on = sized_operator<Operator> && std::is_same_v<operator_value_t<Operator>, T>;

/// The number type of the first operator that has one.
template <class... Operators>
struct first_value {
  using type = double;
};
template <class First, class... Rest>
struct first_value<First, Rest...> : first_value<Rest...> {};
template <class First, class... Rest>
  requires number<typename First::value_type>
struct first_value<First, Rest...> {
  using type = operator_value_t<First>;
};

/// Takes the place of an operator that an assertion has refused.
template <class T>
struct refused_operator : no_preconditioner<T> {
  [[nodiscard]] refused_operator adjoint() const { return *this; }
};

template <class Operator, class T>
using checked_t = std::conditional_t<operator_on<Operator, T>, Operator, refused_operator<T>>;

/// Returns A, which must be an operator on vectors of T.
template <class T, class Operator>
checked_t<Operator, T> checked_operator([[maybe_unused]] const Operator& A) {
  if constexpr (operator_on<Operator, T>) {
    return A;
  } else {
    constexpr bool is_operator = sized_operator<Operator>;
    static_assert(
        is_operator,
        "an operator needs value_type, rows() and columns(); a compiled program has them if it has one "
        "output, an input of that type and no inout");
    static_assert(!is_operator, "the operators of a solver must all have the same value_type");
    return {};
  }
}

template <class B, class X, class T>
concept solver_operands = operand_of<B, T> && operand_of<X, T> && writable<X&>;

/// Says why these are not `solver_operands`.
template <class B, class X, class T>
[[noreturn]] void refuse_operands() {
  constexpr bool b_suits = operand_of<B, T>;
  constexpr bool x_suits = operand_of<X, T>;
  static_assert(b_suits, "b, or the y of pwls, must be a dual vector or a span of the operator's value_type");
  static_assert(!b_suits || x_suits, "x must be a dual vector or a span of the operator's value_type");
  static_assert(!b_suits || !x_suits, "x receives the solution, so it cannot be const");
  std::terminate();
}

}  // namespace residua::detail
