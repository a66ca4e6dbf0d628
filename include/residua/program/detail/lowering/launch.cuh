// The one kernel of the program layer, which runs any piece of work, and what a launch of it depends on.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include <residua/program/detail/lowering/choice.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/error.hpp>

namespace residua::program::detail {

using residua::detail::blocks_at_once;
using residua::detail::launch_shape;

template <class Work>
__global__ void __launch_bounds__(Work::max_threads, Work::min_blocks)
    work_kernel(const __grid_constant__ Work work) {
  alignas(16) extern __shared__ std::byte program_shared[];
  work(program_shared);
}

template <class Work>
const void* kernel_of() {
  static_assert(sizeof(Work) <= 4096, "the scalars and operators of a program must fit a kernel's arguments");
  return reinterpret_cast<const void*>(work_kernel<Work>);
}

template <class Work>
void launch_work(const Work& work, const launch_shape& shape, cudaStream_t stream) {
  residua::detail::launch_erased(kernel_of<Work>(), shape, stream, {&work});
}

inline device_facts facts_of_current_device() {
  // Every program's kernels link to the function that sets a conditional node, whichever lowering runs.
  if (residua::detail::driver_version() < residua::detail::oldest_driver)
    throw cuda_error(cudaErrorInsufficientDriver, "program: compiling for the device");
  const int device = cuda_memory::current_device();
  const auto ask = [device](cudaDeviceAttr attribute) {
    return static_cast<unsigned>(residua::detail::device_attribute(attribute, device));
  };
  return {.multiprocessors = ask(cudaDevAttrMultiProcessorCount),
          .shared_limit = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .cooperative = ask(cudaDevAttrCooperativeLaunch) != 0};
}

}  // namespace residua::program::detail
