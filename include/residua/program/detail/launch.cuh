// The one kernel of the program layer, which runs any piece of work, and what a launch of it depends on.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>

#include <residua/core/cuda_memory.hpp>
#include <residua/core/error.hpp>
#include <residua/program/detail/choice.hpp>

namespace residua::program::detail {

template <class Work>
__global__ void __launch_bounds__(Work::most_threads, Work::least_blocks)
    work_kernel(const __grid_constant__ Work work) {
  alignas(16) extern __shared__ std::byte program_shared[];
  work(program_shared);
}

template <class Work>
const void* kernel_of() {
  static_assert(sizeof(Work) <= 4096, "the scalars and operators of a program must fit a kernel's arguments");
  return reinterpret_cast<const void*>(work_kernel<Work>);
}

inline void launch_kernel(const void* kernel, const void* work, const launch_shape& shape,
                          cudaStream_t stream) {
  cudaLaunchAttribute at_once{};
  at_once.id = cudaLaunchAttributeCooperative;
  at_once.val.cooperative = 1;
  const cudaLaunchConfig_t config{dim3(shape.blocks), dim3(shape.threads),        shape.shared_bytes, stream,
                                  &at_once,           shape.cooperative ? 1U : 0U};
  void* addresses[]{const_cast<void*>(work)};
  check_cuda(cudaLaunchKernelExC(&config, kernel, addresses), "program: launching a kernel");
}

template <class Work>
void launch_work(const Work& work, const launch_shape& shape, cudaStream_t stream) {
  launch_kernel(kernel_of<Work>(), &work, shape, stream);
}

/// How many blocks of that shape a multiprocessor runs at once. It also loads the kernel, which allocates.
inline unsigned resident_blocks(const void* kernel, unsigned threads, std::size_t shared_bytes) {
  int blocks = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, static_cast<int>(threads), shared_bytes),
      "program: loading a kernel");
  return static_cast<unsigned>(blocks);
}

inline device_facts facts_of_current_device() {
  const int device = cuda_memory::current_device();
  const auto ask = [device](cudaDeviceAttr attribute) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "program: querying the GPU");
    return static_cast<unsigned>(value);
  };
  int driver = 0;
  check_cuda(cudaDriverGetVersion(&driver), "program: querying the driver");
  return {.driver_version = driver,
          .multiprocessors = ask(cudaDevAttrMultiProcessorCount),
          .shared_limit = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .cache_bytes = ask(cudaDevAttrL2CacheSize),
          .cooperative = ask(cudaDevAttrCooperativeLaunch) != 0};
}

}  // namespace residua::program::detail
