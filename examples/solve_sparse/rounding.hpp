// The precision of the solve, and what rounding to float does to the system.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "solve_sparse/inspection.hpp"
#include "solve_sparse/options.hpp"
#include "solve_sparse/problem.hpp"
#include "support/rounding.hpp"

namespace solve_sparse {

template <class Wide>
void require_float_range(const problem<Wide>& system) {
  if (const auto entry = find_value(system, support::overflows_float))
    throw std::runtime_error(*entry + ", which does not fit in float; use --precision double");
}

template <class Wide>
bool changes_in_float(const problem<Wide>& system) {
  // The other vectors are no part of the system.
  const auto values = system.A.values().read(residua::host);
  const auto changes = [](Wide value) { return has_part(value, support::changes_in_float); };
  return std::ranges::any_of(values, changes) || std::ranges::any_of(system.b.values, changes);
}

// A solve of a rounded copy needs room under the tolerance.
template <class Real>
residua::stop_rule<Real> stop_rule_for(const options& chosen, bool rounds) {
  support::common_options asked = chosen.common;
  if (rounds) support::make_room_for_rounding(asked.tolerance);
  return support::make_stop_rule<Real>(asked);
}

// Returns `run(T{}, Wide{})`, for the type of the solve and that in which the files are held.
int run_in_types(bool is_complex, const options& chosen, const auto& run) {
  const auto run_in = [&](auto narrow, auto wide) {
    return chosen.in_float() ? run(narrow, wide) : run(wide, wide);
  };
  return is_complex ? run_in(residua::complex<float>{}, residua::complex<double>{})
                    : run_in(float{}, double{});
}

}  // namespace solve_sparse
