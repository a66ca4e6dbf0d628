#include "soak/allocation_count.hpp"

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstddef>

namespace {

std::atomic<long> allocations_made = 0;
std::atomic<long> allocations_freed = 0;

cudaError_t counted(std::atomic<long>& count, cudaError_t code, const void* memory) {
  if (code == cudaSuccess && memory != nullptr) ++count;
  return code;
}

}  // namespace

soak::allocation_count soak::count_allocations() {
  return {allocations_made, allocations_made - allocations_freed};
}

// The linker's --wrap sends every call of f to __wrap_f, and gives f the name __real_f.
// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage)
extern "C" {
decltype(cudaMalloc) __real_cudaMalloc;
decltype(cudaFree) __real_cudaFree;
decltype(cudaMallocAsync) __real_cudaMallocAsync;
decltype(cudaFreeAsync) __real_cudaFreeAsync;

cudaError_t __wrap_cudaMalloc(void** memory, std::size_t bytes) {
  const cudaError_t code = __real_cudaMalloc(memory, bytes);
  return counted(allocations_made, code, *memory);
}

cudaError_t __wrap_cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  const cudaError_t code = __real_cudaMallocAsync(memory, bytes, stream);
  return counted(allocations_made, code, *memory);
}

cudaError_t __wrap_cudaFree(void* memory) {
  return counted(allocations_freed, __real_cudaFree(memory), memory);
}

cudaError_t __wrap_cudaFreeAsync(void* memory, cudaStream_t stream) {
  return counted(allocations_freed, __real_cudaFreeAsync(memory, stream), memory);
}
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)
