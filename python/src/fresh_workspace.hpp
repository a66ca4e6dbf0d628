// A workspace that an array library has just allocated.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cuda/std/span>
#include <memory>

#include "device_scope.hpp"

namespace binding {

/// On the CPU, PyTorch and XLA map a large array anew each time, and the faults of its small pages would take
/// as long as the solve. So it asks for huge ones, which the system may refuse.
template <class Solver>
void use_fresh_workspace(Solver& solver, int device, cuda::std::span<std::byte> bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  void* start = bytes.data();
  std::size_t length = bytes.size();
  if (device == cpu && std::align(huge_page, huge_page, start, length) != nullptr)
    madvise(start, length / huge_page * huge_page, MADV_HUGEPAGE);
  solver.use_workspace(bytes);
}

}  // namespace binding
