// The precompiled batched solvers, and the order in which Python and XLA pass a control problem's arrays.
#pragma once

#include <cstddef>
#include <residua_precompiled.hpp>

#include "support/precompiled/control_solvers.hpp"

namespace binding {

namespace batched = residua::batched;
namespace control = residua::control;

template <class T>
using tridiagonal_solver = batched::solver<T, batched::dynamic_size, batched::method::RESIDUA_BATCHED_METHOD>;

/// The arrays are in the order of the library's structs, as in _control_shapes.py.
inline constexpr std::size_t problem_arrays = 21;
inline constexpr std::size_t solution_arrays = 7;
inline constexpr std::size_t term_arrays = 4;

/// Each of these takes a function from an array's position to its view.
template <class T, class View>
control::problem<T> problem_of(const View& at) {
  return {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8)};
}

template <class T, class View>
control::limits<T> limits_of(const View& at, bool has_terminal_rows) {
  return {at(9),  at(10), at(11), at(12), at(13), at(14),           at(15),
          at(16), at(17), at(18), at(19), at(20), has_terminal_rows};
}

template <class T, class View>
control::linear_terms<T> terms_of(const View& at) {
  return {at(0), at(1), at(2), at(3)};
}

template <class T, class View>
control::solution<T> solution_of(const View& at) {
  return {at(0), at(1), at(2), at(3), at(4), at(5), at(6)};
}

// _results.py reads a result as words of 32 bits.
static_assert(sizeof(residua::solve_result<float>) == 20 && sizeof(residua::solve_result<double>) == 32);
static_assert(sizeof(control::result<float>) == 24 && sizeof(control::result<double>) == 40);

}  // namespace binding
