#include <algorithm>

#include "fill.hpp"

void fill(residua::dual_vector<int>& values, int value) {
  std::ranges::fill(values.overwrite(residua::host), value);
}
