// What rounding to float does to the system.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "solve_sparse/inspection.hpp"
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

}  // namespace solve_sparse
