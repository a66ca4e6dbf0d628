// The transport of cluster_exchange.cuh on sm_90 and later: asynchronous remote stores, counted by memory
// barriers. The inline PTX is what `cuda::ptx` lacks in CUDA 12.4.
#pragma once

#include <cstdint>
#include <cuda/ptx>

#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/lanes.cuh>

namespace residua::batched::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

using block::detail::in_shared;

struct cluster_transport {
  static RESIDUA_DEVICE void prepare(std::uint64_t* counters, int count) {
    if (threadIdx.x == 0) {
      for (int i = 0; i < count; ++i)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(in_shared(counters + i)) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncwarp();
  }

  template <bool Releases>
  static RESIDUA_DEVICE void arrive() {
    if constexpr (Releases) {
      asm volatile("barrier.cluster.arrive.release;" ::: "memory");
    } else {
      asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    }
  }
  static RESIDUA_DEVICE void wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  template <class T>
  static RESIDUA_DEVICE void send(int block, T* place, T value, std::uint64_t* counter) {
    cuda::ptx::st_async(remote(place, block), value, remote(counter, block));
  }

  template <class T, int Count>
  static RESIDUA_DEVICE void send(int block, block::detail::vec<T, Count>* place,
                                  const block::detail::vec<T, Count>& value, std::uint64_t* counter) {
    static_assert(sizeof value == 16);
    const residua::detail::register_words words(value);
    cuda::ptx::st_async(remote(reinterpret_cast<std::uint32_t*>(place), block), words.word,
                        remote(counter, block));
  }

  // Thread 0's arrival holds the phase open until the bytes are announced, so they may come first.
  static RESIDUA_DEVICE void receive(std::uint64_t* counter, int bytes, unsigned parity) {
    namespace ptx = cuda::ptx;
    if (threadIdx.x == 0)
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, counter,
                                     static_cast<std::uint32_t>(bytes));
    while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, counter, parity)) {
    }
    __syncwarp();
  }

 private:
  template <class T>
  static RESIDUA_DEVICE T* remote(T* pointer, int block) {
    std::uint32_t address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(in_shared(pointer)), "r"(block));
    return static_cast<T*>(__cvta_shared_to_generic(address));
  }
};

#endif

}  // namespace residua::batched::detail
