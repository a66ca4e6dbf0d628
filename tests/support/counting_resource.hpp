// A memory resource for either side that counts, and whose memory arrives full of NaN, as a pool's may.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory_resource>
#include <new>

#include <residua/core.hpp>

class counting_resource final : public std::pmr::memory_resource {
 public:
  explicit counting_resource(residua::backend side) : side_(side) {}

  std::size_t bytes = 0;  ///< In use now.
  std::size_t allocations = 0;
  std::size_t allowed = SIZE_MAX;  ///< It throws once it has made so many.
  std::size_t offset = 0;          ///< From the alignment that was asked for.
  std::function<void()> on_return;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (allocations == allowed) throw std::bad_alloc();
    void* memory = nullptr;
    if (side_ == residua::backend::cpu) {
      memory = std::memset(::operator new(size + offset, std::align_val_t{alignment}), 0xff, size + offset);
    } else {
      residua::check_cuda(cudaMalloc(&memory, size + offset), "allocating");
      residua::check_cuda(cudaMemset(memory, 0xff, size + offset), "filling");
      residua::check_cuda(cudaStreamSynchronize(nullptr), "filling");
    }
    ++allocations;
    bytes += size;
    return static_cast<std::byte*>(memory) + offset;
  }

  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    if (on_return) on_return();
    bytes -= size;
    void* const start = static_cast<std::byte*>(memory) - offset;
    if (side_ == residua::backend::cpu) {
      ::operator delete(start, std::align_val_t{alignment});
    } else {
      cudaFree(start);
    }
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  residua::backend side_;
};
