// A parallel loop on the host. for_each_index.cuh adds the overload for a stream, so that one function object
// serves both sides.
#pragma once

#include <cstddef>
#include <cuda/stream_ref>

#include <residua/runtime/coherence.hpp>
#include <residua/runtime/detail/device_header.hpp>
#include <residua/runtime/gate.hpp>
#include <residua/runtime/side.hpp>

namespace residua::detail {

/// Calls `function(i)`, which must not throw, for each i below `count`. Uses OpenMP where it is switched on.
template <class Function>
void for_each_index(host_t /*side*/, std::size_t count, const Function& function, gate /*open*/ = {}) {
#ifdef _OPENMP
  [[maybe_unused]] constexpr std::size_t worth_threads = 8192;  // nvcc does not read the pragma.
#pragma omp parallel for schedule(static) if (count >= worth_threads)
#endif
  for (std::size_t i = 0; i < count; ++i) function(i);
}

/// The first i below `count` for which `test(i)` holds, or `count`.
template <class Test>
std::size_t find_first_index(on_host /*side*/, std::size_t count, const Test& test) {
  std::size_t i = 0;
  while (i < count && !test(i)) ++i;
  return i;
}

template <class Function, class Dependent = void>
void for_each_index(unless_overloaded<cuda::stream_ref> /*side*/, std::size_t /*count*/,
                    const Function& /*function*/, gate /*entry*/ = {}) {
  refuse_without_device_header<Dependent>();
}

template <class Test, class Dependent = void>
std::size_t find_first_index(unless_overloaded<on_device> /*side*/, std::size_t /*count*/,
                             const Test& /*test*/) {
  refuse_without_device_header<Dependent>();
}

}  // namespace residua::detail
