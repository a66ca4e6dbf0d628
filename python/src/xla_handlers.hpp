// The solvers as targets of XLA's foreign function interface, for residua.jax.
#pragma once

#include <vector>

namespace binding {

struct xla_handler {
  const char* name;
  const char* platform;
  void* function;
};

std::vector<xla_handler> xla_handlers();

}  // namespace binding
